"""mlgen in a fresh environment, with only the dependencies that it declares."""

import json
import shutil
import sys

import pytest
from installing import installs_packages, publish, run
from support import DUMPS, ROOT


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    commit = publish(folder)
    return f"git+{folder.as_uri()}@{commit}"


@installs_packages
@pytest.mark.parametrize("package", [wheel, git_url])
def test_installed_mlgen_builds_the_catalog_and_decodes_a_dump(package, tmp_path, cli):
    work = tmp_path / "my project"
    work.mkdir()
    run(sys.executable, "-m", "venv", "env", cwd=work)
    requirement = package(tmp_path / "source")
    run(work / "env/bin/pip", "install", "--no-compile", requirement, cwd=work)
    shutil.rmtree(tmp_path / "source")
    mlgen = work / "env/bin/mlgen"

    catalog = [path.stem for path in sorted(ROOT.glob("schemas/*.yaml"))]
    build = ("build", *catalog, "-t", "aarch64-linux", "-o", work / "out")
    run(mlgen, *build, cwd=work)
    assert cli(*build, "--check").exit_code == 0
    modules = [f"out.{name}.{part}" for name in catalog for part in ("constructs", "dtypes")]
    run(work / "env/bin/python", "-c", f"import {', '.join(modules)}", cwd=work)

    dump = DUMPS / "rte_ml_op.powerpc-linux.bin"
    unpack = ("unpack", "dpdk_mldev", "rte_ml_op", dump, "-t", "powerpc-linux")
    run(mlgen, *unpack, "--format", "json", "-o", "ops.json", cwd=work)
    statuses = [op["status"] for op in json.loads((work / "ops.json").read_text("utf-8"))]
    assert (len(statuses), statuses.count("RTE_ML_OP_STATUS_ERROR")) == (8, 2)
