"""Python source for shapes and terms, which the three Python outputs share."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from mlgen.emit.names import ModuleNames, attribute_names, module_name
from mlgen.emit.rendering import banner, python_literal, render
from mlgen.layout import terms
from mlgen.layout.layout import Layout, with_inline_records
from mlgen.layout.shapes import Array, Bits, Float, Integer, Nested, Record, Shape, innermost
from mlgen.schema import model

_STRINGS = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?:[^"\\]++|\\.)*+"' r"|'(?:[^'\\]++|\\.)*+'"
)
_UNTYPED = "  # type: ignore[import-untyped, unused-ignore]"
ORDER_MARKS = {"little": "<", "big": ">"}


def scalar_spec(shape: Integer | Float, size: int | None = None) -> str:
    """As numpy writes a scalar: '<u4'."""
    kind = "f" if isinstance(shape, Float) else "i" if shape.signed else "u"
    return f"{ORDER_MARKS[shape.order]}{kind}{size or shape.size}"


def is_long_double(shape: Shape) -> bool:
    return isinstance(shape, Float) and shape.size > 8


def codec_source(
    shape: Shape, name_of: Callable[[model.Declared], str], bits: Bits | None = None, size: int = 0
) -> str:
    if isinstance(shape, Nested):
        return f"_rt.Nested({name_of(shape.record.declaration)})"
    if isinstance(shape, Array):
        if shape.is_text:
            return f"_rt.Text({shape.length})"
        return f"_rt.Array({codec_source(shape.element, name_of)}, {shape.length})"
    if isinstance(shape, Float):
        codec = "LongDouble" if is_long_double(shape) else "Float"
        return f'_rt.{codec}("{scalar_spec(shape)}", "{shape.format}")'
    spec = (
        scalar_spec(shape)
        if bits is None
        else ORDER_MARKS[bits.order] + scalar_spec(shape, size)[1:]
    )
    arguments = [f'"{spec}"']
    if shape.enum:
        arguments.append(name_of(shape.enum.declaration))
    if bits:
        arguments.append(f"bits=({bits.shift}, {bits.width})")
    codec = "Int" if shape.enum else {"bool": "Bool", "pointer": "Pointer"}.get(shape.kind, "Int")
    return f"_rt.{codec}({', '.join(arguments)})"


def own_records(layout: Layout) -> list[Record]:
    """The records that become this module's classes, each after those that it holds."""
    declared = (layout.shapes[d] for d in layout.schema.types if isinstance(d, model.Record))
    own = [
        record
        for shape in declared
        if isinstance(shape, Nested)
        for _, record in with_inline_records(shape.record)
    ]
    is_own, ordered = set(own), dict[Record, None]()

    def visit(record: Record) -> None:
        if record in is_own and record not in ordered:
            for member in record.members.values():
                if isinstance(held := innermost(member.shape), Nested):
                    visit(held.record)
            ordered[record] = None

    for record in own:
        visit(record)
    return list(ordered)


def own_aliases(layout: Layout, names: ModuleNames) -> Iterator[tuple[model.Typedef, Shape]]:
    """The typedefs that have a size and add a name."""
    for declared in layout.schema.types:
        shape = layout.shapes.get(declared)
        if shape and isinstance(declared, model.Typedef) and not names.is_same_class(declared):
            yield declared, shape


def sized_types(layout: Layout, names: ModuleNames) -> list[model.Declared]:
    """What this schema's constructs and dtypes define."""
    enums = [declared for declared in layout.schema.types if isinstance(declared, model.Enum)]
    records = [record.declaration for record in own_records(layout)]
    return [*enums, *records, *(alias for alias, _ in own_aliases(layout, names))]


def imports_of(
    names: ModuleNames,
    submodule: str,
    exported: Callable[[Layout, ModuleNames], list[model.Declared]],
) -> tuple[list[str], list[str]]:
    """The statements that bring in the imported schemas' names, and those names."""
    statements, bound = [], []
    for layout, theirs in names.imported:
        pairs = sorted({(theirs[d], names[d]) for d in exported(layout, theirs)})
        if pairs:
            listed = "".join(f"    {a},\n" if a == b else f"    {a} as {b},\n" for a, b in pairs)
            statements.append(f"from ..{module_name(layout.schema)}{submodule} import (\n{listed})")
            bound += [ours for _, ours in pairs]
    return statements, bound


_ALIASED_IMPORTS = (
    {
        "_builtins": "import builtins",
        "_enum": "import enum",
        "_struct": "import struct",
        "_typing": "import typing",
        "_abc": "from collections import abc",
    },
    {"_c": "import construct", "_numpy": "import numpy"},
    {
        "_cs": "from .. import _constructs",
        "_np": "from .. import _dtypes",
        "_hd": "from .. import _handles",
        "_rt": "from .. import _runtime",
    },
)


def python_module(layout: Layout, doc: str, imports: list[str], names: list[str], body: str) -> str:
    """Put a header on `body`, with those imports that it uses."""
    used = set(re.findall(r"(_(?<![\w.]_)\w++)\.", re.sub(_STRINGS, "", body)))
    groups = [
        [f"{statement} as {alias}" for alias, statement in group.items() if alias in used]
        for group in _ALIASED_IMPORTS
    ]
    groups[1] = [line + _UNTYPED * line.startswith("import construct") for line in groups[1]]
    if "_classes" in used:
        groups[2].append(f"from .. import {module_name(layout.schema)} as _classes")
    groups[2] += imports
    return render(
        "module.py",
        banner=banner(layout),
        doc=doc,
        imports=[group for group in groups if group],
        names=sorted(set(names)),
        body=body.strip("\n"),
    )


_CALLS = {"/": "_rt.divide", "%": "_rt.remainder"}


class TermWriter:
    """Writes a term as a lambda of the record `r` and the params `p`."""

    def __init__(self, builtin: Callable[[str], str]) -> None:
        self.builtin = builtin
        self.attributes = cache(attribute_names)

    def function(self, term: terms.Term, record: Record) -> str:
        return f"lambda r, p: {self.truth_or_value(term, record)}"

    def truth_or_value(self, term: terms.Term, record: Record) -> str:
        source = self.source(term, record)
        is_bracketed = isinstance(term, terms.Apply) and source.startswith("(")
        return source[1:-1] if is_bracketed else source

    def condition(self, term: terms.Term, record: Record) -> str:
        """Source whose truth is that of the term, and whose value does not matter."""
        if isinstance(term, terms.Apply) and term.operator in ("&&", "||"):
            left, right = (self.condition(operand, record) for operand in term.operands)
            return f"({left} {'and' if term.operator == '&&' else 'or'} {right})"
        return self.source(term, record)

    def source(self, term: terms.Term, record: Record) -> str:
        if isinstance(term, terms.Const):
            return python_literal(term.value)
        if isinstance(term, terms.ParamValue):
            return f'p["{term.name}"]'
        if isinstance(term, terms.Apply):
            return self.operation(term, record)
        source = self.place(term, record)
        # An IntFlag would keep its own meaning of `~`, and turn negative results positive.
        is_named = isinstance(term.shape, Integer) and (
            term.shape.enum or term.shape.kind == "bool"
        )
        return f"+{source}" if is_named else source

    def place(self, term: terms.Load | terms.Entry, record: Record) -> str:
        if isinstance(term, terms.Load):
            if term.base is None:
                return f"r.{self.attributes(record)[term.member.name]}"
            assert isinstance(term.base.shape, Nested)
            attribute = self.attributes(term.base.shape.record)[term.member.name]
            return f"{self.place(term.base, record)}.{attribute}"
        entries, element = self.place(term.base, record), term.array.element
        if term.array.is_text and isinstance(element, Integer):
            entries = f"_rt.chars({entries}, {term.array.length}, {element.signed})"
        return f"_rt.entry({entries}, {self.truth_or_value(term.index, record)})"

    def operation(self, term: terms.Apply, record: Record) -> str:
        symbol = term.operator
        if symbol in ("&&", "||"):
            return f"{self.builtin('bool')}{self.condition(term, record)}"
        if symbol == "!":
            return f"(not {self.condition(term.operands[0], record)})"
        operands = [self.source(operand, record) for operand in term.operands]
        if symbol == "?:":
            return (
                f"({operands[1]} if {self.condition(term.operands[0], record)} else {operands[2]})"
            )
        if len(operands) == 1:
            # Python deprecates `~` on the bool that a comparison gives.
            return f"(-1 - {operands[0]})" if symbol == "~" else f"(0 {symbol} {operands[0]})"
        if symbol in _CALLS:
            return f"{_CALLS[symbol]}({operands[0]}, {operands[1]})"
        if symbol in ("<<", ">>"):
            operands[1] = f"_rt.shift_count({operands[1]})"
        return f"({operands[0]} {symbol} {operands[1]})"
