"""`mlgen validate`."""

import sys
from typing import Any

import click

from mlgen.cli.reading import reading_options, start_reading
from mlgen.cli.terminal import say
from mlgen.cli.verdicts import Verdicts


@click.command("validate")
@reading_options
def command(**source: Any) -> None:
    """Apply the schema's rules to the records of TYPE in FILE. Status 1 if one is broken."""
    reading = start_reading(**source)
    verdicts = Verdicts(reading.params)
    for found in reading.records:
        for line in verdicts.judge(f"record {found.number} {found.place}", found.record):
            click.echo(line)
    verdicts.warn_of_skipped()
    say(verdicts.summary())
    sys.exit(1 if verdicts.broken else 0)
