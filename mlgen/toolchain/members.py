"""What no constant expression can tell: bit-fields, and all that a header has added."""

from collections.abc import Iterator

from mlgen.emit.c_checks import is_checked_apart, kind_of
from mlgen.errors import MlgenError
from mlgen.layout.shapes import Array, Integer, Member, Nested, Shape
from mlgen.schema import model
from mlgen.schema.model import ByteOrder
from mlgen.toolchain import dwarf
from mlgen.toolchain.difference import Difference


def _place(offset_bits: int, width: int, order: ByteOrder) -> str:
    """Words that are equal exactly when the bits are, whichever end they were counted from."""
    byte, skipped = divmod(offset_bits, 8)
    lowest = skipped if order == "little" else -(skipped + width) % 8
    if skipped + width <= 8:
        return f"byte {byte}, shift {lowest}"
    return f"{order}-endian bytes {byte} to {(offset_bits + width - 1) // 8}, shift {lowest}"


def _bitfield_differences(subject: str, ours: Member, theirs: dwarf.Member) -> Iterator[Difference]:
    at, base = ours.declaration.at, theirs.type.plain
    if not ours.bits or not theirs.width:
        words = [
            f"says a bit-field of width {width}" if width else "says no bit-field"
            for width in (theirs.width, ours.bits and ours.bits.width)
        ]
        yield Difference(at, subject, *words)
        return
    kind = base.encoding if base.encoding == "bool" else f"{base.encoding} integer"
    for aspect, header, schema in (
        ("kind", kind, kind_of(ours.shape)),
        ("width", theirs.width, ours.bits.width),
        (
            "place",
            _place(theirs.offset_bits, theirs.width, base.order),
            _place(ours.offset_bits, ours.bits.width, ours.bits.order),
        ),
    ):
        if header != schema:
            yield Difference(at, subject, f"says {aspect} {header}", f"says {schema}")


def member_differences(
    subject: str, shape: Shape, found: dwarf.Node, declared: model.Declared
) -> Iterator[Difference]:
    """Other kinds, and members that the header lacks, are left to the probes."""
    found = found.plain
    while isinstance(shape, Array):
        subject, shape = subject + "[0]", shape.element
    while found.kind == "array" and found.inner:
        found = found.inner.plain
    if isinstance(shape, Integer) and isinstance(declared, model.Enum) and shape.enum:
        for name, value in found.enumerators.items():
            if name not in shape.enum.values:
                yield Difference(declared.at, subject, f"has {name} = {value}", "does not")
    if not isinstance(shape, Nested) or found.kind not in ("struct", "union"):
        return
    if is_checked_apart(shape.record, declared):
        return
    if not found.is_complete:
        raise MlgenError(f"the compiler's debug information omits the members of {subject}")
    for theirs in found.visible_members:
        path, ours = f"{subject}.{theirs.name}", shape.record.members.get(theirs.name)
        if ours is None:
            place = f"offset {theirs.offset_bits // 8}"
            if theirs.width:
                place = _place(theirs.offset_bits, theirs.width, theirs.type.plain.order)
            at = shape.record.declaration.at
            yield Difference(at, path, f"has this member at {place}", "does not")
        elif ours.bits or theirs.width:
            yield from _bitfield_differences(path, ours, theirs)
        else:
            yield from member_differences(path, ours.shape, theirs.type, ours.declaration)
