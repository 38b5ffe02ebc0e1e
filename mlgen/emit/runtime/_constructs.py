"""The construct classes that C records need. Part of mlgen's runtime."""

from __future__ import annotations

import io
from typing import Any

import construct  # type: ignore[import-untyped, unused-ignore]

from ._codecs import UNFIT, Codec
from ._json import Leaf, settle
from ._runtime import Record

# construct has no type information of its own, and stubs for it describe only its public half.
_construct: Any = construct

SOURCE_KEY = "_@bytes"
"""Where a parsed container keeps its bytes, for the padding and for arms that did not change."""

_NOT_MEMBERS = (SOURCE_KEY, "_io")


class Value(_construct.Adapter):  # type: ignore[misc]
    """An enum, text, a float or a bit-field, with the same Python value as in the classes."""

    def __init__(self, codec: Codec) -> None:
        super().__init__(construct.Bytes(codec.size))
        self.codec = codec

    def _decode(self, obj: bytes, context: Any, path: str) -> Any:
        return self.codec.decode(obj)

    def _encode(self, obj: Any, context: Any, path: str) -> bytes:
        try:
            return self.codec.encode(self.codec.from_json(obj))
        except UNFIT as error:
            raise construct.FormatFieldError(str(error), path) from None


class CStruct(_construct.Struct):  # type: ignore[misc]
    """A Struct whose members lie at the offsets of a record class, and so may overlap."""

    def __init__(self, record_class: type[Record], *subcons: Any) -> None:
        super().__init__(*subcons)
        self.record_class = record_class
        self.flagbuildnone = False

    def _parse(self, stream: Any, context: Any, path: str) -> Any:
        source = _construct.stream_read(stream, self.record_class.SIZE, path)
        parsed = _construct.Container()
        for subcon in self.subcons:
            parsed[subcon.name] = self._member(subcon, source, context, path)
        parsed[SOURCE_KEY] = source
        return parsed

    def _member(self, subcon: Any, source: bytes | bytearray, context: Any, path: str) -> Any:
        field = self.record_class._table_.fields[subcon.name]
        raw = source[field.offset : field.offset + field.codec.size]
        return subcon._parsereport(io.BytesIO(raw), context, path)

    def _build(self, obj: Any, stream: Any, context: Any, path: str) -> Any:
        if isinstance(obj, self.record_class):
            obj = self.parse(obj.pack())
        if not isinstance(obj, dict):
            raise construct.ConstructError(f"expected a dict of members, not {obj!r}", path)
        fields, source = self.record_class._table_.fields, dict.get(obj, SOURCE_KEY)
        for key in dict.keys(obj):
            if key not in fields and key not in _NOT_MEMBERS:
                raise construct.ConstructError(f"there is no member {key!r}", path)
        if source is not None and len(source) != self.record_class.SIZE:
            source = None
        buffer = bytearray(self.record_class._initial_bytes_() if source is None else source)
        # Of the arms of a parsed union, only those that were changed are written.
        written = []
        for subcon in self.subcons:
            if subcon.name in obj:
                field, output = fields[subcon.name], io.BytesIO()
                subcon._build(obj[subcon.name], output, context, path)
                value = field.codec.decode(output.getvalue())
                before = None if source is None else field.codec.read(source, field.offset)
                if before is None or field.codec.encode(before) != output.getvalue():
                    written.append(Leaf(subcon.name, field.codec, field.offset, value))
        for leaf in written:
            leaf.codec.write(buffer, leaf.offset, leaf.value)
        try:
            settle(buffer, [leaf for leaf in written if fields[leaf.path].arms])
        except ValueError as error:
            raise construct.UnionError(str(error), path) from None
        _construct.stream_write(stream, bytes(buffer), len(buffer), path)
        return obj

    def _sizeof(self, context: Any, path: str) -> int:
        return self.record_class.SIZE

    def _emitparse(self, code: Any) -> str:
        """Refusing makes `compile` call `_parse`, instead of reading members back to back."""
        raise NotImplementedError

    _emitbuild = _emitparse
