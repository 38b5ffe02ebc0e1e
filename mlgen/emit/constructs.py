"""The module of construct parsers and builders."""

from mlgen.emit.names import ModuleNames
from mlgen.emit.python_source import (
    codec_source,
    imports_of,
    own_records,
    python_module,
    sized_types,
)
from mlgen.emit.rendering import render
from mlgen.layout.layout import Layout
from mlgen.layout.shapes import Array, Bits, Integer, Member, Nested, Record, Shape
from mlgen.schema import model


def emit_constructs(layout: Layout) -> str:
    names = ModuleNames(layout)

    def source(shape: Shape, bits: Bits | None = None, size: int = 0) -> str:
        if isinstance(shape, Nested):
            return names[shape.record.declaration]
        if isinstance(shape, Array) and not shape.is_text:
            return f"_c.Array({shape.length}, {source(shape.element)})"
        is_plain = isinstance(shape, Integer) and not (shape.enum or bits or shape.kind == "bool")
        if is_plain and isinstance(shape, Integer) and shape.size <= 8:
            return f"_c.Int{shape.size * 8}{'s' if shape.signed else 'u'}{shape.order[0]}"
        return f"_cs.Value({codec_source(shape, lambda d: f'_classes.{names[d]}', bits, size)})"

    def member_source(member: Member, record: Record) -> str:
        shape = member.shape
        if member is not layout.meanings[record].tail or not isinstance(shape, Array):
            return source(shape, member.bits, member.size)
        if shape.is_text:
            return "_cs.Value(_rt.FlexibleText())"
        return f"_c.GreedyRange({source(shape.element)})"

    records = [
        (
            names[record.declaration],
            record.declaration.doc,
            "VariableStruct" if layout.meanings[record].is_variable else "CStruct",
            [(m.name, member_source(m, record)) for m in record.members.values()],
        )
        for record in own_records(layout)
    ]
    own = sized_types(layout, names)
    others = [
        (names[declared], declared.doc, source(layout.shapes[declared]))
        for declared in own
        if isinstance(declared, model.Enum | model.Typedef)
    ]
    imports, imported = imports_of(names, ".constructs", sized_types)
    body = render("constructs.py", records=records, others=others)
    doc = f"A construct parser and builder for each type of {layout.schema.name}."
    return python_module(layout, doc, imports, [*imported, *(names[d] for d in own)], body)
