"""Bytes at addresses."""

import mmap
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Memory:
    name: str
    base: int
    data: memoryview

    @property
    def end(self) -> int:
        return self.base + len(self.data)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.data[address - self.base : address - self.base + size])


def open_raw(name: str, base: int = 0) -> Memory:
    """A file, or standard input for '-', as plain bytes from the address `base`."""
    if name == "-":
        return Memory("standard input", base, memoryview(sys.stdin.buffer.read()))
    path = Path(name)
    with path.open("rb") as file:
        if path.is_file() and path.stat().st_size:
            return Memory(
                name, base, memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            )
        return Memory(name, base, memoryview(file.read()))
