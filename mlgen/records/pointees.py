"""Takes JSON with nested pointees apart, into blocks of bytes that have no address yet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from mlgen.emit.importer import import_layout
from mlgen.emit.names import ModuleNames
from mlgen.emit.python_source import TermWriter, codec_source
from mlgen.emit.runtime import _codecs as codecs
from mlgen.emit.runtime import _runtime
from mlgen.emit.runtime._codecs import UNFIT, FieldError, join_path, located
from mlgen.emit.runtime._fields import Expression
from mlgen.layout.layout import Layout
from mlgen.layout.shapes import Array, Integer, Member, Nested, Record, Shape, innermost
from mlgen.layout.terms import Load, Term, Value
from mlgen.schema import model

Casts = Mapping[model.Field, tuple[Layout, Shape]]
_WRAPPER_KEYS = {"address", "value", "error"}


@dataclass(eq=False)
class Block:
    """A top record or a pointee. Until it is split, it has only `entries`."""

    place: str
    path: str
    layout: Layout
    shape: Shape  # of one entry
    entries: list[Any] | bytes
    is_list: bool = False
    is_counted: bool = False
    identity: int | None = None
    data: bytes = b""
    links: list["Link"] = field(default_factory=list)
    records: list[tuple[str, type[_runtime.Record], slice]] = field(default_factory=list)


class Link(NamedTuple):
    """A pointer in a block. Its target is a block, or the identity of one given elsewhere."""

    path: str
    offset: int
    codec: codecs.Int
    target: Block | int


class _Count(NamedTuple):
    path: str
    holder: Nested
    offset: int
    term: Term
    entries: int


class _Generated:
    """Codecs and counts that a layout's module lacks, from the emitters that wrote it."""

    def __init__(self, layout: Layout) -> None:
        self.modules = [import_layout(layout), *map(import_layout, layout.imports)]
        self.names = ModuleNames(layout)
        self.scope = {name: v for module in self.modules[::-1] for name, v in vars(module).items()}
        self.codec, self.count = cache(self._codec), cache(self._count)

    def _codec(self, shape: Shape, member: Member | None = None) -> Any:
        bits = (member.bits, member.size) if member and member.bits else ()
        source = codec_source(shape, self.names.__getitem__, *bits)
        return eval(source, {**self.scope, "_rt": _runtime})

    def _count(self, term: Term, record: Record) -> Expression:
        function: Expression = eval(TermWriter(str).function(term, record), {"_rt": _runtime})
        return function


class Splitter:
    def __init__(self, casts: Casts, params: Mapping[str, Value]) -> None:
        self.casts, self.params = casts, params
        self.generated = cache(_Generated)

    def find_links(self, block: Block) -> list[Link]:
        """The pointers in a top record that have a pointee, whatever else is wrong with it."""
        self._strip(block, block.shape, block.entries[0], 0, "", None, [])
        return block.links

    def split(self, block: Block) -> None:
        """Give a block its bytes and links. A link holds the input's address for now."""
        if isinstance(block.entries, bytes):
            block.data = block.entries
            return
        data = bytearray()
        for index, entry in enumerate(block.entries):
            path, counts = f"[{index}]" * block.is_list, list[_Count]()
            plain = self._strip(block, block.shape, entry, len(data), path, None, counts)
            self._append(block, block.shape, plain, path, data)
            for count in counts:
                self._check(block.layout, count, data)
        block.data, block.entries = bytes(data), []

    def _append(self, block: Block, shape: Shape, plain: Any, path: str, data: bytearray) -> None:
        codec, start = self.generated(block.layout).codec(shape), len(data)
        try:
            if isinstance(shape, Nested):
                data += codec.record_class.from_dict(plain).pack()
                block.records.append((path, codec.record_class, slice(start, len(data))))
                return
            if not isinstance(shape, Array) or shape.is_text:
                data += codec.encode(codec.from_json(plain))
                return
            entries = codec.entries(plain)
        except UNFIT as error:
            raise located(path, error) from None
        for index, entry in enumerate(entries):
            self._append(block, shape.element, entry, f"{path}[{index}]", data)

    def _check(self, layout: Layout, count: _Count, data: bytearray) -> None:
        generated = self.generated(layout)
        holder = generated.codec(count.holder).record_class.unpack_from(data, count.offset)
        params = {n: p.default for n, p in layout.params.items() if p.default is not None}
        try:
            function = generated.count(count.term, count.holder.record)
            expected = int(function(holder, {**params, **self.params}))
        except KeyError as error:
            raise FieldError(count.path, f"its count needs --param {error.args[0]}") from None
        except ArithmeticError as error:
            raise FieldError(count.path, f"its count has no value: {error}") from None
        if expected != count.entries:
            given = "1 entry is" if count.entries == 1 else f"{count.entries} entries are"
            raise FieldError(count.path, f"{given} given, but its count is {expected}")

    def _strip(
        self,
        block: Block,
        shape: Shape,
        data: Any,
        offset: int,
        path: str,
        member: Member | None,
        counts: list[_Count],
    ) -> Any:
        """`data` with numbers in place of pointees. What is malformed is left to `from_dict`."""
        if isinstance(shape, Nested) and isinstance(data, Mapping):
            return self._strip_record(block, shape, data, offset, path, counts)
        if isinstance(shape, Array) and isinstance(data, list) and self._may_point(shape, member):
            element, step = shape.element, shape.element.size
            return [
                self._strip(block, element, e, offset + i * step, f"{path}[{i}]", member, counts)
                for i, e in enumerate(data)
            ]
        if isinstance(shape, Integer) and self._may_point(shape, member):
            try:
                return self._strip_pointer(block, shape, data, offset, path, member)
            except UNFIT as error:
                raise located(path, error) from None
        return data

    def _may_point(self, shape: Shape, member: Member | None) -> bool:
        entry = innermost(shape)
        is_cast = member is not None and member.declaration in self.casts
        return is_cast or isinstance(entry, Nested) or bool(getattr(entry, "pointee", None))

    def _strip_record(
        self,
        block: Block,
        shape: Nested,
        data: Mapping[str, Any],
        offset: int,
        path: str,
        counts: list[_Count],
    ) -> dict[str, Any]:
        plain, uses = dict(data), block.layout.meanings[shape.record].uses
        for member in (m for m in shape.record.members.values() if m.name in data):
            name, inner, known = member.name, join_path(path, member.name), len(block.links)
            start = offset + member.offset
            plain[name] = self._strip(block, member.shape, data[name], start, inner, member, counts)
            is_link = isinstance(member.shape, Integer) and len(block.links) > known
            target = block.links[-1].target if is_link else None
            if isinstance(target, Block) and (term := uses[name].count):
                counts.append(_Count(inner, shape, offset, term, len(target.entries)))
                if isinstance(term, Load) and term.base is None:
                    plain.setdefault(term.member.name, len(target.entries))
        return plain

    def _strip_pointer(
        self, block: Block, shape: Integer, data: Any, offset: int, path: str, member: Member | None
    ) -> Any:
        cast = self.casts.get(member.declaration) if member else None
        layout, pointee = cast or (block.layout, shape.pointee() if shape.pointee else None)
        is_text = isinstance(pointee, Integer) and pointee.kind == "char" and not pointee.enum
        if isinstance(data, str):
            is_address = data == "NULL" or data.lower().startswith("0x")
            if is_address or not is_text or shape.kind != "pointer":
                return data
        elif not isinstance(data, Mapping | list):
            return data
        if pointee is None:
            raise ValueError("the type that it points to is not known; name it with --cast")
        wrapper = data if _is_wrapper(data, pointee) else {"value": data}
        identity = identity_in(wrapper, "address")
        target: Block | int
        if "value" in wrapper:
            is_counted = bool(member and member.declaration.count and member.shape is shape)
            entries, is_list = _entries(wrapper["value"], pointee, is_text, is_counted)
            inner = _shortened(join_path(block.path, path))
            target = Block(
                block.place, inner, layout, pointee, entries, is_list, is_counted, identity
            )
        elif identity is None:
            raise ValueError('a pointee needs a "value", or the "address" of another')
        else:
            target = identity
        codec = self.generated(block.layout).codec(shape, member)
        block.links.append(Link(path, offset, codec, target))
        # The other arms of a union repeat the old address, and must be seen to agree with it.
        return (((identity or -1) - codec.low) & codec.mask) + codec.low


def identity_in(data: Any, key: str) -> int | None:
    try:
        given = data.get(key) if isinstance(data, Mapping) else None
        return None if given is None else codecs.parse_integer(given)
    except UNFIT as error:
        raise located(key, error) from None


def _is_wrapper(data: Any, pointee: Shape) -> bool:
    """A record's own members may be named `value`, `address` or `error`."""
    if not isinstance(data, Mapping) or not data or not data.keys() <= _WRAPPER_KEYS:
        return False
    if not isinstance(pointee, Nested) or not data.keys() <= pointee.record.members.keys():
        return True
    if "value" not in data:
        return all(isinstance(data.get(key), str) for key in ("address", "error"))
    values = data["value"] if isinstance(data["value"], list) else [data["value"]]
    members = pointee.record.members.keys()
    return (
        "error" not in data
        and bool(values)
        and all(isinstance(v, Mapping) and v and any(key in members for key in v) for v in values)
    )


def _entries(
    value: Any, pointee: Shape, is_text: bool, is_counted: bool
) -> tuple[list[Any] | bytes, bool]:
    """What a pointer leads to, and whether that was written as a list of entries."""
    if is_text:
        if not isinstance(value, str | list):
            raise TypeError(f"expected text, not {codecs.brief(value)}")
        text = value.encode() if isinstance(value, str) else codecs.Text(0).from_json(value)
        if b"\0" in text.rstrip(b"\0") and isinstance(value, str) and not is_counted:
            raise ValueError("text ends at a NUL; give a list of bytes to store more")
        return (text if is_counted else text + b"\0"), False
    has_flags = isinstance(pointee, Integer) and pointee.enum and pointee.enum.declaration.is_flags
    takes_list = has_flags or (isinstance(pointee, Array) and not pointee.is_text)
    if isinstance(value, list) and (is_counted or not takes_list):
        return value, True
    return [value], False


def _shortened(path: str) -> str:
    """Paths along a chain would otherwise grow without end."""
    return path if len(path) <= 120 else f"{path[:40]}...{path[-70:]}"


def blocks_under(top: Block, splitter: Splitter) -> Iterator[Block]:
    """`top` and all that it leads to, split, breadth first."""
    blocks = [top]
    for block in blocks:
        try:
            splitter.split(block)
        except FieldError as error:
            raise located(block.path, error) from None
        blocks += [link.target for link in block.links if isinstance(link.target, Block)]
        yield block
