"""`mlgen pack`."""

import sys

import click

from mlgen.cli import options
from mlgen.cli.terminal import open_output, say
from mlgen.cli.verdicts import Verdicts
from mlgen.emit.runtime._runtime import FieldError
from mlgen.errors import MlgenError
from mlgen.records.documents import read_documents
from mlgen.records.record_type import RecordType


@click.command("pack")
@options.record_arguments
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
@click.option("--no-validate", is_flag=True, help="Pack records even if they break rules.")
def command(
    schema: str,
    type_name: str,
    file: str,
    target: str | None,
    defines: dict[str, str],
    params: dict[str, str],
    output: str | None,
    no_validate: bool,
) -> None:
    """Turn the JSON, JSON Lines or YAML in FILE ('-' is standard input) into records of TYPE."""
    if schema == file == "-":
        raise click.UsageError("only one of SCHEMA and FILE can be standard input")
    if output is None and sys.stdout.isatty():
        raise click.UsageError("the output is binary: name a file with -o, or redirect it")
    layout = options.choose_layout(options.load_schema(schema), target, defines)
    kind = RecordType.named(layout, type_name)
    verdicts = Verdicts(options.param_values(layout, params))
    with click.open_file(file, "rb") as stream:
        content = stream.read()
    name = "standard input" if file == "-" else file
    if not content.strip():
        # A command that failed earlier in a pipe must not empty the output.
        raise MlgenError(f"{name} is empty")

    packed = bytearray()
    for number, (place, data) in enumerate(read_documents(name, content)):
        try:
            record = kind.cls.from_dict(data)
        except FieldError as error:
            raise MlgenError(f"{place}: record {number}: {error}") from None
        packed += record.pack()
        if not no_validate:
            for line in verdicts.judge(f"{place}: record {number}", record):
                say(line)
    verdicts.warn_of_skipped()
    if verdicts.broken:
        say(f"{verdicts.summary()}, so nothing was written; --no-validate packs all the same")
        sys.exit(1)
    with open_output(output, [file, *layout.schema.paths()]) as stream:
        stream.write(packed)
