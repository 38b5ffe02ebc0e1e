"""Expressions over one record: `--where`, and the counts of pointers."""

from collections.abc import Iterable, Iterator, Mapping

from mlgen.emit.python_source import TermWriter
from mlgen.emit.runtime import _runtime
from mlgen.errors import MlgenError
from mlgen.layout import shapes
from mlgen.layout.layout import Layout
from mlgen.layout.terms import ParamValue, Term, Value, inputs_of
from mlgen.records.record_type import RecordType
from mlgen.records.scan import Found
from mlgen.schema.diagnostics import Text


class Formula:
    """A term as a function of a record and the params that were given."""

    def __init__(self, layout: Layout, shape: shapes.Record, term: Term, title: str) -> None:
        self.title = title
        self.params = [read.name for read in inputs_of(term) if isinstance(read, ParamValue)]
        defaults = {name: layout.params[name].default for name in self.params}
        self.defaults = {name: value for name, value in defaults.items() if value is not None}
        # The source is written from the checked term, as for a generated class; no text is run.
        source = TermWriter(lambda name: name).function(term, shape)
        self._function = eval(source, {"_rt": _runtime})

    def __call__(self, record: _runtime.Record, params: Mapping[str, Value]) -> float:
        try:
            value: float = self._function(record, {**self.defaults, **params})
        except KeyError as error:
            raise self.lacks(error.args[0]) from None
        except ArithmeticError as error:
            cause = "division by zero" if isinstance(error, ZeroDivisionError) else error
            raise MlgenError(f"{self.title} has no value: {cause}") from None
        return value

    def lacks(self, param: str) -> MlgenError:
        return MlgenError(f"{self.title} needs the param {param}, which was not given")


def matching(
    records: Iterable[Found], kind: RecordType, condition: str, params: Mapping[str, Value]
) -> Iterator[Found]:
    """The records for which a condition holds. One that cannot be judged is an error."""
    term = kind.layout.bind(Text.from_option("--where", condition), kind.shape)
    formula = Formula(kind.layout, kind.shape, term, "--where")
    for name in formula.params:
        if name not in params and name not in formula.defaults:
            raise formula.lacks(name)

    def holds(found: Found) -> bool:
        try:
            return bool(formula(found.record, params))
        except MlgenError as error:
            raise MlgenError(f"record {found.number} {found.place}: {error}") from None

    return filter(holds, records)
