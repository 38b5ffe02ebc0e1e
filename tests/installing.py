"""For tests that use mlgen from outside the checkout, through packaging tools and git."""

import os
import shutil
import subprocess

import pytest
from support import ROOT, require

installs_packages = pytest.mark.skipif(
    not os.environ.get("MLGEN_REQUIRE_TOOLS"),
    reason="downloads and installs packages; set MLGEN_REQUIRE_TOOLS=1",
)


def run(*command, cwd, fails=False, **variables):
    """The command's output and messages. Nothing in its environment leads to the checkout."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name != "PYTHONPATH" and not name.startswith("GIT_")
    }
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def git(*arguments, **options):
    isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    return run(require("git"), *author, *arguments, **options, **isolated)


def commit_all(folder):
    """Make the folder a repository, and return its one commit."""
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*arguments, cwd=folder)
    return git("rev-parse", "HEAD", cwd=folder).strip()


def publish(folder):
    """A repository of mlgen as it is now, committed or not. Returns the commit."""
    for name in ("mlgen", "schemas"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    return commit_all(folder)


def copy_example(name, parent):
    built = shutil.ignore_patterns("*generated", "dist")
    return shutil.copytree(ROOT / "examples" / name, parent / "my project", ignore=built)


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def write_times(folder):
    times = {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
    assert times
    return times
