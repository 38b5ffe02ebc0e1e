"""The module of numpy dtypes."""

from collections.abc import Iterator

from mlgen.emit.names import ModuleNames, unused
from mlgen.emit.python_source import (
    imports_of,
    own_records,
    python_module,
    scalar_spec,
    sized_types,
)
from mlgen.emit.rendering import render
from mlgen.layout.layout import Layout
from mlgen.layout.shapes import Array, Member, Nested, Record, Shape
from mlgen.schema import model


def _format(shape: Shape, names: ModuleNames) -> str:
    extents = []
    while isinstance(shape, Array) and not shape.is_text:
        extents.append(shape.length)
        shape = shape.element
    if isinstance(shape, Nested):
        entry = names[shape.record.declaration]
    elif isinstance(shape, Array):
        entry = f'"S{shape.length}"' if shape.length else '"S1"'
        extents += [] if shape.length else [0]
    else:
        # numpy has no 128-bit integers, and its long double is the host's.
        entry = f'"{scalar_spec(shape)}"' if shape.size <= 8 else f'"V{shape.size}"'
    return f"({entry}, {tuple(extents)})" if extents else entry


def _first_arms(record: Record) -> Iterator[str]:
    """The members that a dtype shows: of a union the first arm, as in a C initialiser."""
    fields = [field for field in record.fields if field.name or not field.bits]
    for field in fields[:1] if record.declaration.is_union else fields:
        if not field.name and isinstance(field.shape, Nested):
            yield from _first_arms(field.shape.record)
        elif not field.bits:
            yield field.name


def _entries(record: Record, names: ModuleNames) -> tuple[list[str], list[str]]:
    def entry(member: Member) -> str:
        return f'("{member.name}", {member.offset}, {_format(member.shape, names)})'

    def gap(start: int, end: int) -> list[str]:
        name = unused(f"_pad{start}", record.members)
        return [f'("{name}", {start}, "V{end - start}")'] if end > start else []

    shown = dict.fromkeys(_first_arms(record))
    fields, covered = [], 0
    for member in map(record.members.__getitem__, shown):
        fields += [*gap(covered, member.offset), entry(member)]
        covered = member.end
    hidden = [m for m in record.members.values() if m.name not in shown and not m.bits]
    return fields + gap(covered, record.size), list(map(entry, hidden))


def emit_dtypes(layout: Layout) -> str:
    names = ModuleNames(layout)
    records = [
        (names[record.declaration], record.declaration.doc, *_entries(record, names))
        for record in own_records(layout)
    ]
    own = sized_types(layout, names)
    others = [
        (names[declared], declared.doc, _format(layout.shapes[declared], names))
        for declared in own
        if isinstance(declared, model.Enum | model.Typedef)
    ]
    imports, imported = imports_of(names, ".dtypes", sized_types)
    exported = [*imported, *(names[declared] for declared in own), "get_field", "set_field"]
    imports.insert(0, "from .._dtypes import get_field, set_field")
    body = render("dtypes.py", records=records, others=others)
    doc = f"A numpy dtype for each type of {layout.schema.name}."
    if any(layout.meanings[record].is_variable for record in own_records(layout)):
        doc += "\n\nThat of a record that varies in size describes only its first SIZE bytes."
    return python_module(layout, doc, imports, exported, body)
