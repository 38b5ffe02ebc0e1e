"""`mlgen unpack`."""

import json
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

import click

from mlgen.cli.reading import Reading, reading_options, start_reading
from mlgen.cli.terminal import Painter, open_output
from mlgen.cli.tree import TreeWriter


def _tree(reading: Reading, paint: Painter) -> Iterator[str]:
    writer, gap = TreeWriter(paint, reading.params), ""
    for found in reading.records:
        title = f"{reading.kind.name} [{found.number}] at {found.address:#x}"
        yield gap + "\n".join(writer.lines(title, found.record, found.record.to_dict())) + "\n"
        gap = "\n"


def _json(reading: Reading, paint: Painter) -> Iterator[str]:
    opening = "[\n"
    for found in reading.records:
        yield opening + textwrap.indent(json.dumps(found.to_dict(), indent=2), "  ")
        opening = ",\n"
    yield "[]\n" if opening == "[\n" else "\n]\n"


def _jsonl(reading: Reading, paint: Painter) -> Iterator[str]:
    for found in reading.records:
        yield json.dumps(found.to_dict(), separators=(",", ":")) + "\n"


_FORMATS: dict[str, Callable[[Reading, Painter], Iterator[str]]] = {
    "tree": _tree,
    "json": _json,
    "jsonl": _jsonl,
}


@click.command("unpack")
@reading_options
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_FORMATS)),
    help="By default the one that -o's extension names, else tree.",
)
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
def command(form: str | None, output: str | None, **source: Any) -> None:
    """Decode the records of TYPE in FILE ('-' is standard input)."""
    extension = (output or "").rpartition(".")[2].lower()
    write = _FORMATS[form or (extension if extension in _FORMATS else "tree")]
    reading = start_reading(**source)
    with open_output(output, [source["file"], *reading.kind.layout.schema.paths()]) as stream:
        for text in write(reading, Painter(stream)):
            stream.write(text.encode())
