"""examples/pre-commit, with the hooks that pre-commit installs from mlgen's repository."""

import sys

from installing import (
    commit_all,
    copy_example,
    edit,
    git,
    installs_packages,
    publish,
    run,
    write_times,
)
from support import require_module


@installs_packages
def test_hooks_stop_a_commit_with_stale_code_or_a_drifted_header(tmp_path):
    require_module("pre_commit")
    project, source = copy_example("pre-commit", tmp_path), tmp_path / "mlgen source"
    edit(project / ".pre-commit-config.yaml", "COMMIT", publish(source))
    edit(project / ".pre-commit-config.yaml", "/path/to/mlgen", str(source))
    commit_all(project)
    place = {"cwd": project, "PRE_COMMIT_HOME": str(tmp_path / "cache")}
    run(sys.executable, "-m", "pre_commit", "install", **place)

    def commit(fails=False):
        git("add", ".", **place)
        return git("commit", "--allow-empty", "-m", "Change", fails=fails, **place)

    commit()
    before = write_times(project / "generated")
    commit()
    assert write_times(project / "generated") == before

    edit(project / "schemas/common.yaml", "value: 1", "value: 5")
    assert "files were modified by this hook" in commit(fails=True)
    commit()
    program = "from generated.accel import request; print(request().batches)"
    assert run(sys.executable, "-B", "-c", program, cwd=project) == "5\n"

    edit(project / "include/accel.h", "uint32_t model_id", "float model_id")
    assert "model_id" in commit(fails=True)
