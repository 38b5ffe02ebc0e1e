"""`mlgen build`."""

import shlex
import sys
from pathlib import Path

import click

from mlgen.cli import options
from mlgen.cli.project import find_project
from mlgen.cli.terminal import plural, say
from mlgen.emit.package import package_files
from mlgen.emit.writing import stale_files, write_files
from mlgen.errors import MlgenError, printable, unknown
from mlgen.layout.layout import Layout, lay_out, only_target
from mlgen.layout.targets import find_target
from mlgen.schema.diagnostics import SchemaError
from mlgen.schema.loader import Loader


@click.command("build")
@click.argument("references", metavar="[SCHEMA]...", nargs=-1)
@options.targets_option
@options.define_option
@click.option(
    "-o", "--output", metavar="DIR", help="The package; {target} becomes the target's name."
)
@click.option("--check", is_flag=True, help="Write nothing; status 1 if the output is stale.")
def command(
    references: tuple[str, ...],
    targets: tuple[str, ...],
    defines: dict[str, str],
    output: str | None,
    check: bool,
) -> None:
    """Generate classes, constructs, dtypes and C headers.

    Without SCHEMA, [tool.mlgen] in pyproject.toml says what to build.
    """
    project, loader = find_project(), Loader()
    if not references and not project.schemas:
        raise MlgenError("name a schema, or list 'schemas' under [tool.mlgen] in pyproject.toml")
    schemas = [options.load_schema(r, loader) for r in references or project.schema_references()]
    constants = {name for schema in schemas for name in options.constant_names(schema)}
    for name in {**defines, **({} if references else project.defines)}.keys() - constants:
        if not any(part.errors for schema in schemas for part in schema.closure()):
            raise unknown("constant", name, sorted(constants))

    rows = list(dict.fromkeys(map(find_target, targets or (() if references else project.targets))))
    if not rows:
        named = next(filter(None, map(only_target, schemas)), None)
        rows = [options.default_target(schemas[0], project, named)]
    pattern = output or str(project.root / project.output)
    if len(rows) > 1 and "{target}" not in pattern:
        raise MlgenError("several targets need '{target}' in the output, as in -o 'out/{target}'")

    files: dict[Path, str] = {}
    failures: list[SchemaError] = []
    for row in rows:
        layouts: list[Layout] = []
        for schema in schemas:
            own = options.constant_names(schema)
            overrides = {n: v for n, v in {**project.defines, **defines}.items() if n in own}
            try:
                layouts.append(lay_out(schema, row, overrides))
            except SchemaError as error:
                failures.append(error)
        folder = Path(pattern.replace("{target}", row.identifier))
        if folder.exists() and not folder.is_dir():
            raise MlgenError(f"the output must be a directory, and {folder} is a file")
        files |= {folder / name: text for name, text in package_files(layouts).items()}
    if failures:
        raise SchemaError(diagnostic for error in failures for diagnostic in error.args[0])

    if not check:
        say(
            f"{printable(pattern)}: wrote {len(write_files(files))} of {plural(len(files), 'file')}"
        )
    elif stale := stale_files(files):
        for path in stale:
            click.echo(f"stale: {printable(str(path))}")
        again = [*references, *(word for target in targets for word in ("-t", target))]
        again += [f"-D{name}={value}" for name, value in defines.items()]
        again += ["-o", output] if output else []
        say(f"to mend it, run: {shlex.join(['mlgen', 'build', *again])}")
        sys.exit(1)
