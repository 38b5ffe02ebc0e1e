"""Attributes over storage that several fields share. Part of mlgen's runtime."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from ._codecs import ORDERS, Array, ArrayView, Int, write_at
from ._fields import Cell, Field


def store(record: Any, field: Field, value: Any) -> None:
    """Set a field, even a read-only one."""
    if field.cell is None:
        setattr(record, field.attribute, value)
        return
    slot, start, size, order = field.cell
    held = getattr(record, slot)
    buffer = bytearray(held.to_bytes(size, ORDERS[order])) if order else held
    write_at(field.name, field.codec, buffer, field.offset - start, value)
    if order:
        setattr(record, slot, int.from_bytes(buffer, ORDERS[order]))


def cell_property(field: Field, cell: Cell) -> property:
    """The attribute of a field that lives in one of the record's cells."""
    get_cell, offset = attrgetter(cell.slot), field.offset - cell.offset
    if cell.order and isinstance(field.codec, Int):
        return _property(field, _bits_getter(field.codec, cell, offset), store)
    view = _viewer(field)
    return _property(field, lambda record: view(get_cell(record), offset), store)


def view_property(field: Field) -> property:
    """The attribute of a field whose whole record lies in a union's storage."""
    view, offset = _viewer(field), field.offset
    return _property(
        field,
        lambda record: view(record._buffer_, record._offset_ + offset),
        lambda record, _, value: write_at(
            field.name, field.codec, record._buffer_, record._offset_ + offset, value
        ),
    )


def _property(
    field: Field, get: Callable[[Any], Any], put: Callable[[Any, Field, Any], None]
) -> property:
    def assign(record: Any, value: Any) -> None:
        if field.readonly:
            raise AttributeError(f"{field.name} is read-only")
        put(record, field, value)

    return property(get, assign)


def _viewer(field: Field) -> Callable[[Any, int], Any]:
    codec = field.codec
    if isinstance(codec, Int) and codec.code and codec.names is None:
        unpack_from = struct.Struct(codec.spec[0] + codec.code).unpack_from
        return lambda buffer, offset: unpack_from(buffer, offset)[0]
    view = partial(ArrayView, codec, path=field.name) if isinstance(codec, Array) else codec.view
    if field.readonly:
        return lambda buffer, offset: view(memoryview(buffer).toreadonly(), offset)
    return view


def _bits_getter(codec: Int, cell: Cell, offset: int) -> Callable[[Any], Any]:
    get_cell = attrgetter(cell.slot)
    below = offset if cell.order == "<" else cell.size - offset - codec.size
    shift, mask, low, names = below * 8 + codec.shift, codec.mask, codec.low, codec.names
    if names is not None:
        return lambda record: names[(((get_cell(record) >> shift) - low) & mask) + low]
    if low:
        return lambda record: (((get_cell(record) >> shift) - low) & mask) + low
    if codec.width < cell.size * 8:
        return lambda record: get_cell(record) >> shift & mask
    return get_cell
