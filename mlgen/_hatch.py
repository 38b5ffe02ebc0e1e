"""The hatch build hook. Only hatchling imports this module, through an entry point."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from mlgen.errors import unknown

# hatchling itself reads all but the first.
_OPTIONS = (
    *("verify", "dependencies", "enable-by-default"),
    *("require-runtime-dependencies", "require-runtime-features"),
)


# No type arguments, so that importing this does not depend on how many hatchling takes.
class BuildHook(BuildHookInterface):  # type: ignore[type-arg]
    """Builds what [tool.mlgen] lists, and ships it."""

    PLUGIN_NAME = "mlgen"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for arguments in self._verifications():
            self._run("verify", *arguments)
        self._run("build")
        # An editable install reads the files in place, and copies would hide them.
        if version == "editable":
            return
        listed = self._run("build", "--list-outputs", stdout=subprocess.PIPE)
        for line in listed.splitlines():
            path = Path(os.path.abspath(Path(self.root, os.fsdecode(line))))
            if not path.is_relative_to(self.root):
                sys.exit(f"mlgen hook: {path} is outside the project; change [tool.mlgen] output")
            # Unlike `artifacts`, this also reaches an output that lies in none of the packages.
            build_data["force_include"][str(path)] = str(path.relative_to(self.root))

    def _verifications(self) -> list[list[str]]:
        for key in self.config:
            if key not in _OPTIONS:
                sys.exit(f"mlgen hook: {unknown('option', key, _OPTIONS)}")
        lines = self.config.get("verify", [])
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            sys.exit("mlgen hook: 'verify' must be a list of strings, as in ['a.yaml -- -Iinc']")
        try:
            return [shlex.split(line) for line in lines]
        except ValueError as error:
            sys.exit(f"mlgen hook: cannot read 'verify': {error}")

    def _run(self, *arguments: str, stdout: int | None = None) -> bytes:
        # -P keeps the project's own modules from hiding the ones that mlgen imports.
        command = [sys.executable, "-P", "-m", "mlgen", *arguments]
        done = subprocess.run(command, cwd=self.root, stdout=stdout, check=False)
        if done.returncode:
            sys.exit(f"mlgen hook: 'mlgen {shlex.join(arguments)}' failed")
        return done.stdout


@hookimpl
def hatch_register_build_hook() -> type[BuildHook]:
    return BuildHook
