"""Brings an output directory up to date."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from mlgen.emit.package import MARK
from mlgen.errors import MlgenError
from mlgen.output import whole_file


def stale_files(files: Mapping[Path, str]) -> list[Path]:
    """The files that are missing or differ. Line ends do not count, as git may convert them."""
    return [
        path
        for path, text in files.items()
        if not path.is_file() or path.read_text("utf-8", "replace") != text
    ]


def _is_generated(path: Path) -> bool:
    with path.open("rb") as file:
        return MARK.encode() in file.readline(200)


def write_files(files: Mapping[Path, str]) -> list[Path]:
    """Write the stale files, all or none, and return them."""
    stale = stale_files(files)
    for path in stale:
        if path.exists() and not _is_generated(path):
            raise MlgenError(f"{path} was not written by mlgen; move it, or choose another -o")
    with ExitStack() as drafts:
        for path in stale:
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts.enter_context(whole_file(path)) as stream:
                stream.write(files[path].encode())
    return stale
