"""`mlgen unpack`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import click

from mlgen.cli.casts import cast_option, resolve_casts
from mlgen.cli.hex_view import hex_lines
from mlgen.cli.reading import Reading, reading_options, start_reading
from mlgen.cli.terminal import Painter, open_output
from mlgen.cli.tree import TreeWriter
from mlgen.errors import MlgenError
from mlgen.records.follow_json import JsonWriter
from mlgen.records.follow_links import Follower
from mlgen.records.scan import Found
from mlgen.records.where import matching

# Gives a record's JSON shape, with or without links in place of its pointers.
_Show = Callable[[Found], dict[str, Any]]


def _paragraphs(reading: Reading, lines: Callable[[Found], Iterator[str]]) -> Iterator[str]:
    gap = ""
    for found in reading.records:
        yield gap
        yield from (line + "\n" for line in lines(found))
        gap = "\n"


def _tree(reading: Reading, show: _Show, paint: Painter) -> Iterator[str]:
    writer = TreeWriter(paint, reading.params)

    def lines(found: Found) -> Iterator[str]:
        origin = found.origin
        members = {key: value for key, value in show(found).items() if key not in origin}
        return writer.lines(found.title, found.record, members)

    return _paragraphs(reading, lines)


def _hex(reading: Reading, show: _Show, paint: Painter) -> Iterator[str]:
    return _paragraphs(reading, lambda found: hex_lines(found, paint))


def _json(reading: Reading, show: _Show, paint: Painter) -> Iterator[str]:
    writer, opening = JsonWriter(), "[\n  "
    for found in reading.records:
        yield opening
        yield from writer.pieces(show(found), "  ")
        opening = ",\n  "
    yield "[]\n" if opening.startswith("[") else "\n]\n"


def _jsonl(reading: Reading, show: _Show, paint: Painter) -> Iterator[str]:
    writer = JsonWriter()
    for found in reading.records:
        yield from writer.pieces(show(found), None)
        yield "\n"


_FORMATS: dict[str, Callable[[Reading, _Show, Painter], Iterator[str]]] = {
    "tree": _tree,
    "hex": _hex,
    "json": _json,
    "jsonl": _jsonl,
}
# A file that ends in .hex is expected to hold Intel HEX.
_EXTENSIONS = ("json", "jsonl")


@click.command("unpack")
@reading_options
@click.option("--where", metavar="EXPR", help="Keep the records for which a C expression holds.")
@click.option("--follow", is_flag=True, help="Show what pointers lead to. --cast implies it.")
@cast_option
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_FORMATS)),
    help="By default the one that -o's extension names, else tree.",
)
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
def command(
    where: str | None,
    follow: bool,
    casts: tuple[str, ...],
    form: str | None,
    output: str | None,
    **source: Any,
) -> None:
    """Decode the records of TYPE in FILE ('-' is standard input)."""
    extension = (output or "").rpartition(".")[2].lower()
    form = form or (extension if extension in _EXTENSIONS else "tree")
    reading = start_reading(**source)
    kind = reading.kind
    if where is not None:
        reading = replace(reading, records=matching(reading.records, kind, where, reading.params))
    inputs = [source["file"], *filter(None, [source["exe"]]), *kind.layout.schema.paths()]
    show: _Show = Found.to_dict
    if follow or casts:
        if form == "hex":
            raise click.UsageError("--format hex shows a record's own bytes, and cannot follow")
        if reading.memory.packets is not None:
            raise MlgenError("a capture holds packets, not memory, so pointers cannot be followed")
        pointees = resolve_casts(kind.layout, kind.shape, casts)
        inputs += [path for layout, _ in pointees.values() for path in layout.schema.paths()]
        show = Follower(reading.memory, reading.params, pointees).linked
    with open_output(output, inputs) as stream:
        for text in _FORMATS[form](reading, show, Painter(stream)):
            stream.write(text.encode())
