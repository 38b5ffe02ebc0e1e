"""Finds the records in a Memory."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from mlgen.dumps.memory import Memory
from mlgen.emit.runtime._runtime import Record
from mlgen.errors import MlgenError
from mlgen.records.record_type import RecordType


class Found(NamedTuple):
    number: int
    address: int
    record: Record

    def to_dict(self) -> dict[str, Any]:
        return {"@index": self.number, "@address": hex(self.address), **self.record.to_dict()}


def addresses_of(
    memory: Memory, kind: RecordType, at: int | None, count: int | None, stride: int | None
) -> range:
    """Where the records start. Raises before any is read if the memory ends inside one."""
    size, start = kind.shape.size, memory.base if at is None else at
    if not size:
        raise MlgenError(f"{kind.size_note()}, so there is nothing to read")
    stride = size if stride is None else stride
    if stride < size:
        raise MlgenError(f"records would overlap at a stride of {stride}: {kind.size_note()}")
    if at is not None and not memory.base <= at < memory.end:
        span = f"{len(memory.data)} bytes from {memory.base:#x}"
        raise MlgenError(f"address {at:#x} is outside {memory.name}, which holds {span}")
    # The last record needs no padding after it.
    whole = (memory.end - start + stride - size) // stride
    left = memory.end - start - whole * stride
    if (count is None or count > whole) and left > 0:
        way_out = (
            f"check the type and -t, or pass --count {whole}" if whole else "check the type and -t"
        )
        raise MlgenError(
            f"{memory.name} ends inside record {whole}: {left} bytes are left over,"
            f" and {kind.size_note()}; {way_out}"
        )
    if count is not None and count > whole:
        raise MlgenError(f"{memory.name} holds {whole} records, not {count}: {kind.size_note()}")
    return range(start, start + (whole if count is None else count) * stride, stride)


def scan(memory: Memory, kind: RecordType, addresses: range) -> Iterator[Found]:
    unpack, size = kind.cls.unpack, kind.shape.size
    for number, address in enumerate(addresses):
        yield Found(number, address, unpack(memory.read(address, size)))
