"""Loading a schema from Python."""

import os
from collections.abc import Mapping
from types import ModuleType

from mlgen.emit.importer import import_layout
from mlgen.layout.layout import lay_out, only_target
from mlgen.layout.targets import find_target, host_target
from mlgen.schema.loader import Loader


def load(
    schema: str | os.PathLike[str],
    target: str | None = None,
    *,
    defines: Mapping[str, int | float | str] | None = None,
) -> ModuleType:
    """Return the module that `mlgen build` would write, with its `.constructs` and `.dtypes`.

    `schema` is a path or the name of a catalog schema. Without `target`, it is the schema's only
    one, or else the host. `defines` overrides constants with numbers or C expressions, like `-D`.
    """
    loaded = Loader().load(schema)
    row = find_target(target) if target else only_target(loaded) or host_target()
    return import_layout(lay_out(loaded, row, defines))
