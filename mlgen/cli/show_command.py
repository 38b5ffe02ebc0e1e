"""`mlgen show`."""

from collections.abc import Iterator

import click

from mlgen.cli import options
from mlgen.cli.terminal import plural
from mlgen.emit.c_types import declare
from mlgen.layout.layout import Layout
from mlgen.layout.shapes import Integer, Member, Nested, Record, innermost
from mlgen.schema import model


@click.command("show")
@click.argument("schema")
@click.argument("type_name", metavar="[TYPE]", required=False)
@options.target_option
@options.define_option
def command(
    schema: str, type_name: str | None, target: str | None, defines: dict[str, str]
) -> None:
    """Show the offsets, sizes, holes and cache lines of TYPE, or of all the schema's types."""
    layout = options.choose_layout(options.load_schema(schema), target, defines)
    types = [layout.find_type(type_name)] if type_name else layout.schema.types
    click.echo("\n\n".join("\n".join(_describe(declared, layout)) for declared in types))


def _describe(declared: model.TypeDeclaration, layout: Layout) -> Iterator[str]:
    shape, title = layout.shapes.get(declared), click.style(declared.name, bold=True)
    target = layout.target.name
    if shape is None:
        yield f"{title}: opaque; its size is unknown, so it can only be pointed to"
        return
    yield f"{title}: {plural(shape.size, 'byte')}, aligned to {shape.align}, on {target}"
    if isinstance(shape, Nested):
        yield click.style("  offset  size", dim=True)
        line = layout.target.cache_line
        reached = 0
        for offset, size, text in _rows(shape.record, layout, 0, ""):
            if offset // line > reached:
                reached = offset // line
                yield click.style(
                    f"  ---- cache line {reached}, from byte {reached * line}", dim=True
                )
            yield f"  {offset:6}  {size:4}  {text}"
    elif isinstance(shape, Integer) and shape.enum:
        yield from (f"  {name} = {value}" for name, value in shape.enum.values.items())


def _rows(record: Record, layout: Layout, base: int, indent: str) -> Iterator[tuple[int, int, str]]:
    def gap(start: int, end: int, word: str) -> Iterator[tuple[int, int, str]]:
        if end > start:
            yield base + start, end - start, indent + click.style(f"({word})", fg="yellow")

    covered = 0
    for member in record.fields:
        yield from gap(covered, member.offset, "hole")
        covered = max(covered, member.end)
        yield base + member.offset, member.size, indent + _declaration(member, layout)
        if member.declaration.inline and isinstance(held := innermost(member.shape), Nested):
            yield from _rows(held.record, layout, base + member.offset, indent + "  ")
    yield from gap(covered, record.size, "tail padding")


def _declaration(member: Member, layout: Layout) -> str:
    field = member.declaration
    keyword = "" if field.inline is None else "union" if field.inline.is_union else "struct"
    text = declare(field.type, field.name, layout, keyword)
    if member.bits is None:
        return text
    return f"{text}:{member.bits.width}" + f"  (shift {member.bits.shift})" * bool(member.size)
