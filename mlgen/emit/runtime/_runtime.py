"""The base of generated record classes, and all else that generated code uses.

This is mlgen's runtime. It needs only the standard library.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Never, Self, TypeVar

from . import _json
from ._codecs import (
    BOOLS,
    UNFIT,
    Array,
    Bool,
    Buffer,
    Codec,
    FieldError,
    Int,
    Pointer,
    Text,
    brief,
    located,
    names_of,
)
from ._fields import Cell, Choice, Field, Param, Rule, Table
from ._floats import ExactFloat, Float, LongDouble
from ._rules import Params, Violation, chars, check_record, divide, entry, remainder, shift_count
from ._storage import cell_property, store, view_property

__all__ = [
    "BOOLS", "UNFIT", "Array", "Bool", "Buffer", "Cell", "Choice", "ExactFloat", "Field",
    "FieldError", "Float", "Int", "LongDouble", "Nested", "Opaque", "Param", "Pointer", "ReadOnly",
    "Record", "Rule", "Text", "Violation", "chars", "describe", "divide", "entry", "names_of",
    "remainder", "shift_count",
]  # fmt: skip

_T_co = TypeVar("_T_co", covariant=True)
_new = object.__new__


class Record:
    """A C struct or union. Its private names end in `_`, to stay clear of C members."""

    if not TYPE_CHECKING:
        # Type checkers would take the attributes that `describe` adds for missing slots.
        __slots__ = ()

    SIZE: ClassVar[int]
    ALIGN: ClassVar[int]
    _table_: ClassVar[Table]
    _class_: ClassVar[type[Record]]

    def __init__(self, /, **values: Any) -> None:
        self._load_(self._initial_bytes_())
        fields = self._table_.by_attribute
        shared = []
        for name, value in values.items():
            if name not in fields:
                raise TypeError(f"{self._table_.name} has no member {name!r}")
            field, filled = fields[name], _json.zero_filled(fields[name], value)
            store(self, field, filled)
            if field.arms:
                stored = field.codec.decode(field.codec.encode(filled))
                shared.append(_json.Leaf(name, field.codec, field.offset, stored))
        if len(shared) > 1:
            buffer = bytearray(self.pack())
            _json.settle(buffer, shared)
            self._load_(buffer)

    def _load_(self, data: Buffer, /) -> None:
        raise NotImplementedError

    def pack(self) -> bytes:
        """The record's bytes. A value that does not fit raises FieldError; rules do not apply."""
        raise NotImplementedError

    @classmethod
    def unpack(cls, data: Buffer, /) -> Self:
        """Read one record from exactly its bytes."""
        record = _new(cls)
        try:
            record._load_(data)
        except struct.error:
            raise cls._wrong_size_(memoryview(data).nbytes) from None
        return record

    @classmethod
    def unpack_from(cls, buffer: Buffer, /, offset: int = 0) -> Self:
        """Read one record at `offset`, whatever follows it."""
        if offset < 0:
            raise ValueError(f"the offset {offset} is negative")
        return cls.unpack(memoryview(buffer).cast("B")[offset : offset + cls.SIZE])

    @classmethod
    def iter_unpack(cls, buffer: Buffer, /) -> Iterator[Self]:
        """Read records that lie back to back. Bytes left over are an error before the first."""
        data, size = memoryview(buffer).cast("B"), cls.SIZE
        if not size:
            raise ValueError(f"{cls._table_.name} has no bytes to step over")
        if left := len(data) % size:
            raise ValueError(f"{left} bytes are left over: {cls._table_.name} is {size} bytes")
        return (cls.unpack(data[start : start + size]) for start in range(0, len(data), size))

    def pack_into(self, buffer: bytearray | memoryview, /, offset: int = 0) -> None:
        data, target = self.pack(), memoryview(buffer).cast("B")
        if not 0 <= offset <= len(target) - len(data):
            raise ValueError(
                f"{len(data)} bytes do not fit at {offset} in a buffer of {len(target)}"
            )
        target[offset : offset + len(data)] = data

    def to_dict(self) -> dict[str, Any]:
        """The record in its JSON shape."""
        return _json.to_json(self._as_stored_())

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], /) -> Self:
        """The reverse of `to_dict`. A member that is left out gets its default."""
        builder = _json.Builder(cls._initial_bytes_())
        builder.record(cls._table_, data, 0, "")
        record = cls.unpack(builder.finish())
        _json.check_selection(record, data)
        return record

    def violations(self, /, **params: Any) -> list[Violation]:
        """The rules that the record breaks, and those that were skipped for want of a param."""
        return list(check_record(self._as_stored_(), Params(self._table_, params)))

    def __bytes__(self) -> bytes:
        return self.pack()

    def __eq__(self, other: object) -> bool:
        """Records are equal if their JSON is: padding does not count."""
        if not isinstance(other, self._class_):
            return NotImplemented
        return self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        values = (f"{name}={getattr(self, name)!r}" for name in self._table_.by_attribute)
        return f"{type(self).__name__}({', '.join(values)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.unpack, (self.pack(),)

    def _as_stored_(self) -> Self:
        """A copy with the values that the bytes give: floats rounded, enums named."""
        return self.unpack(self.pack())

    @classmethod
    @cache
    def _initial_bytes_(cls) -> bytes:
        return _json.initial_bytes(cls._table_, cls.SIZE)

    @classmethod
    def _wrong_size_(cls, size: int) -> ValueError:
        return ValueError(f"{cls._table_.name} is {cls.SIZE} bytes, not {size}")

    def _unfit_(self) -> FieldError:
        """Find the value that made `pack` fail."""
        for name, field in self._table_.by_attribute.items():
            try:
                field.codec.encode(getattr(self, name))
            except UNFIT as error:
                return located(field.name, error)
        return FieldError("", f"{self._table_.name} holds a value that does not fit")


class Opaque:
    """A type whose members and size are unknown."""

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__} is opaque: it can only be pointed to")


class ReadOnly(Generic[_T_co]):
    """Tells a type checker that a member cannot be assigned."""

    if TYPE_CHECKING:

        def __get__(self, record: object, owner: object = None) -> _T_co: ...
        def __set__(self, record: object, value: Never) -> None: ...


class Nested(Codec):
    def __init__(self, record_class: type[Record]) -> None:
        self.record_class = record_class
        self.size = record_class.SIZE
        self.table = record_class._table_

    def decode(self, raw: bytes) -> Record:
        return self.record_class.unpack(raw)

    def encode(self, value: Any) -> bytes:
        if not isinstance(value, self.record_class):
            raise TypeError(f"expected a {self.record_class.__name__}, not {brief(value)}")
        return value.pack()

    @cached_property
    def view_class(self) -> Any:
        return _view_class(self.record_class)

    def view(self, buffer: bytearray | memoryview, offset: int) -> Any:
        record = _new(self.view_class)
        record._buffer_ = buffer
        record._offset_ = offset
        return record

    def to_json(self, value: Any, selector: object = None) -> Any:
        return _json.to_json(value, selector)


def _view_class(base: type[Record]) -> type:
    """A subclass for records inside a union, whose attributes use the union's storage."""
    size = base.SIZE
    namespace = {
        "__slots__": ("_buffer_", "_offset_"),
        "__new__": lambda _, /, **values: base(**values),
        "pack": lambda self: bytes(self._buffer_[self._offset_ : self._offset_ + size]),
        "unpack": base.unpack,
        **{name: view_property(field) for name, field in base._table_.by_attribute.items()},
    }
    return type(base.__name__, (base,), namespace)


def describe(
    record_class: type[Record],
    name: str,
    fields: Iterable[Field],
    choices: Iterable[Choice] = (),
    rules: Iterable[Rule] = (),
    params: Mapping[str, Param] | None = None,
    is_union: bool = False,
) -> None:
    """Give a class its table, and attributes for the fields that have no slot of their own."""
    record_class._table_ = Table(name, fields, choices, rules, params or {}, is_union)
    record_class._class_ = record_class
    for field in record_class._table_.fields.values():
        if field.cell:
            setattr(record_class, field.attribute, cell_property(field, field.cell))
