"""The module of classes, enums and constants."""

from dataclasses import dataclass

from mlgen.emit.handle_class import HandleClass
from mlgen.emit.names import ModuleNames, enumerator_names, is_mangled
from mlgen.emit.python_source import (
    codec_source,
    imports_of,
    own_aliases,
    own_records,
    python_module,
)
from mlgen.emit.record_class import Module, RecordClass
from mlgen.emit.rendering import python_literal, render
from mlgen.layout.layout import Layout
from mlgen.layout.shapes import Integer, Nested, Shape
from mlgen.schema import model


@dataclass(frozen=True)
class _Assignment:
    statement: str
    doc: str = ""


@dataclass(frozen=True)
class _EnumClass:
    name: str
    base: str
    doc: str
    members: list[_Assignment]
    statements: list[str]


def _exported(layout: Layout, names: ModuleNames) -> list[model.Declared]:
    types = layout.schema.types
    enums = [declared for declared in types if isinstance(declared, model.Enum)]
    return [
        *layout.schema.constants,
        *enums,
        *(enumerator for enum in enums for enumerator in enum.enumerators),
        *(declared for declared in types if isinstance(declared, model.Opaque)),
        *(record.declaration for record in own_records(layout)),
        *(alias for alias, _ in own_aliases(layout, names)),
    ]


def emit_classes(layout: Layout) -> str:
    names = ModuleNames(layout)
    module, schema = Module(layout, names), layout.schema
    imports, imported = imports_of(names, "", _exported)
    constants = [
        _Assignment(
            f"{names[c]}: _typing.Final = {python_literal(layout.constants[c.name])}", c.doc
        )
        for c in schema.constants
    ]
    enums = [_enum_class(d, layout, names) for d in schema.types if isinstance(d, model.Enum)]
    records = [RecordClass(record, module) for record in own_records(layout)]
    realigned = [
        (names[alias], names[shape.record.declaration], shape.align, alias.doc)
        for alias, shape in own_aliases(layout, names)
        if isinstance(shape, Nested) and _is_realigned(shape)
    ]
    aliases = [
        _Assignment(f"{names[alias]}: _typing.TypeAlias = {_alias(shape, module)}", alias.doc)
        for alias, shape in own_aliases(layout, names)
        if not _is_realigned(shape)
    ]
    params = {
        name: f"_rt.Param({codec_source(param.shape, names.__getitem__)}, {param.default!r})"
        for name, param in layout.params.items()
    }
    opaques = [declared for declared in schema.types if isinstance(declared, model.Opaque)]
    handles = [HandleClass(d, layout, names) for d in opaques] if schema.functions() else []
    body = render(
        "classes.py",
        constants=constants,
        enums=enums,
        opaques=[] if handles else [(names[d], d.doc) for d in opaques],
        handles=handles,
        params=params,
        records=records,
        realigned=realigned,
        aliases=aliases,
    )
    exported = [*imported, *(names[declared] for declared in _exported(layout, names))]
    return python_module(
        layout, schema.doc or f"The types of {schema.name}.", imports, exported, body
    )


def _is_realigned(shape: Shape) -> bool:
    return isinstance(shape, Nested) and shape.align != shape.record.align


def _alias(shape: Shape, module: Module) -> str:
    if isinstance(shape, Nested):
        return module.names[shape.record.declaration]
    if isinstance(shape, Integer) and shape.enum:
        return module.names[shape.enum.declaration]
    return module.annotation(shape, lambda name: name)


def _enum_class(enum: model.Enum, layout: Layout, names: ModuleNames) -> _EnumClass:
    shape, attributes, name = layout.shapes[enum], enumerator_names(enum), names[enum]
    assert isinstance(shape, Integer)
    assert shape.enum is not None
    members, statements = [], []
    for enumerator in enum.enumerators:
        attribute, value = attributes[enumerator.name], shape.enum.values[enumerator.name]
        # In a class body Python would mangle `__MAX`, and enum would then drop it.
        hidden = is_mangled(attribute)
        target = f'_builtins.vars()["{attribute}"]' if hidden else attribute
        literal = hex(value) if enum.is_flags else str(value)
        members.append(_Assignment(f"{target} = {literal}", enumerator.doc))
        member = f'{name}["{attribute}"]' if hidden else f"{name}.{attribute}"
        statements.append(f"{names[enumerator]}: _typing.Final = {member}")
    if renamed := {python: c for c, python in attributes.items() if python != c}:
        keywords = ", ".join(f'{python}="{c}"' for python, c in renamed.items())
        statements.append(f"_rt.names_of({name}, {keywords})")
    base = "IntFlag" if enum.is_flags else "IntEnum"
    return _EnumClass(name, base, enum.doc or f"`{enum.name}`.", members, statements)
