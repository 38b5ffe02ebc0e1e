"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO


def _beside(path: Path) -> Path:
    return path.with_name(f".mlgen-{secrets.token_hex(8)}.tmp")


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block ends without an error."""
    if path.exists() and not path.is_file():
        # A device or a pipe must not be replaced, and a directory raises the right error.
        with path.open("wb") as stream:
            yield stream
        return
    final = path.resolve()
    draft = _beside(final)
    try:
        with draft.open("xb") as stream:
            yield stream
        if final.exists():
            shutil.copymode(final, draft)
        os.replace(draft, final)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def change_files(changes: Mapping[Path, bytes | None]) -> None:
    """Write these files in order, and remove those given as None: all, or after an error none."""
    old_files = []
    with ExitStack() as undo:
        for path, content in changes.items():
            for folder in reversed(path.parents):
                if not folder.is_dir():
                    folder.mkdir(exist_ok=True)
                    undo.callback(folder.rmdir)
            old = _beside(path) if path.exists() else None
            if old:
                os.replace(path, old)
                undo.callback(os.replace, old, path)
                old_files.append(old)
            if content is not None:
                undo.callback(path.unlink, missing_ok=True)
                with whole_file(path) as stream:
                    stream.write(content)
                if old:
                    shutil.copymode(old, path)
        undo.pop_all()
    for old in old_files:
        old.unlink()
