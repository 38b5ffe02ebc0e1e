"""Dependency files, in the syntax that Make, Ninja and CMake share."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mlgen.errors import MlgenError

# Listed first, so that an upgrade regenerates. It also marks the file, as Ninja allows no comment.
_GENERATOR = Path(__file__)
_OURS = re.compile(rb".*: \\\n .*/mlgen/emit/depfile\.py\b")


def _escaped(path: Path) -> str:
    text = path.as_posix()
    if found := re.search(r"[\x00-\x1f;=|\\]", text):
        raise MlgenError(f"a depfile cannot name {text!r}, because of its {found[0]!r}; rename it")
    return path.drive + re.sub(r"[ #:]", r"\\\g<0>", text[len(path.drive) :]).replace("$", "$$")


def depfile_bytes(stamp: Path, inputs: Iterable[Path]) -> bytes:
    # CMake reads a relative path from its own directory, wherever the command ran.
    paths = (path.absolute() if stamp.is_absolute() else path for path in (_GENERATOR, *inputs))
    names = list(dict.fromkeys(map(_escaped, paths)))
    rule = " \\\n ".join([f"{_escaped(stamp)}:", *names])
    # With an empty rule for each input, Make survives the removal of one.
    return os.fsencode("\n".join([rule, *(f"{name}:" for name in names), ""]))


def is_depfile(path: Path) -> bool:
    """Whether mlgen wrote this file."""
    with path.open("rb") as file:
        return bool(_OURS.match(file.read(1 << 16)))
