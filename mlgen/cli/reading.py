"""The input side of `unpack` and `validate`."""

from collections.abc import Iterator
from dataclasses import dataclass

import click

from mlgen.cli import options
from mlgen.cli.terminal import say
from mlgen.dumps.memory import open_raw
from mlgen.layout.terms import Value
from mlgen.records.record_type import RecordType
from mlgen.records.scan import Found, addresses_of, scan

reading_options = options.stacked(
    options.record_arguments,
    click.option("--input-format", type=click.Choice(["raw"]), help="Read FILE as plain bytes."),
    click.option(
        "--base", type=options.number, default=0, help="The address of a raw file's start."
    ),
    click.option("--at", type=options.number, help="The address of the first record."),
    click.option("--count", type=options.number, help="How many records to read; by default all."),
    click.option(
        "--stride", type=options.number, help="Bytes from one record's start to the next."
    ),
)


@dataclass(frozen=True)
class Reading:
    kind: RecordType
    params: dict[str, Value]
    records: Iterator[Found]


def start_reading(
    schema: str,
    type_name: str,
    file: str,
    target: str | None,
    defines: dict[str, str],
    params: dict[str, str],
    input_format: str | None,
    base: int,
    at: int | None,
    count: int | None,
    stride: int | None,
) -> Reading:
    if schema == file == "-":
        raise click.UsageError("only one of SCHEMA and FILE can be standard input")
    layout = options.choose_layout(options.load_schema(schema), target, defines)
    kind, values = RecordType.named(layout, type_name), options.param_values(layout, params)
    memory = open_raw(file, base)
    if not memory.data:
        say(f"warning: {memory.name} is empty")
    return Reading(kind, values, scan(memory, kind, addresses_of(memory, kind, at, count, stride)))
