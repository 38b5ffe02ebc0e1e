"""A whole schema, laid out for one target."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mlgen.errors import MlgenError, unknown
from mlgen.layout.binder import Binder
from mlgen.layout.calls import Call, calls_of
from mlgen.layout.meaning import Meaning, fitted, interpret, report_unknown_names
from mlgen.layout.resolver import Incomplete, Resolver, target_at
from mlgen.layout.shapes import Array, Float, Integer, Nested, Record, Shape
from mlgen.layout.targets import Target
from mlgen.layout.terms import Term, Value
from mlgen.schema import model, syntax
from mlgen.schema.cparse import parse_expression
from mlgen.schema.diagnostics import AlreadyReported, Diagnostic, Errors, SchemaError, Text
from mlgen.schema.loader import collector_paused


@dataclass(frozen=True)
class Param:
    declaration: model.Param
    shape: Integer | Float
    default: Value | None


@dataclass(frozen=True, eq=False)
class Layout:
    """The mappings cover the imports too; `schema` tells what this file itself declares."""

    schema: model.Schema
    target: Target
    imports: tuple[Layout, ...]  # direct or not, each after its own
    constants: Mapping[str, Value]
    params: Mapping[str, Param]
    shapes: Mapping[model.TypeDeclaration, Shape]  # without opaque and function types
    # Each record that becomes a class: the declared ones, and inline ones that are not anonymous.
    meanings: Mapping[Record, Meaning]
    calls: Mapping[model.Opaque, tuple[Call, ...]]
    _resolver: Resolver = field(repr=False)

    def find_type(self, name: str) -> model.TypeDeclaration:
        """The type that a user means by 'request' or 'struct request'."""
        types = {n: d for n, d in self.schema.scope.items() if isinstance(d, model.TypeDeclaration)}
        name = " ".join(name.split())
        tags = [f"{keyword} {name}" for keyword in ("struct", "union", "enum")]
        for spelling in (name, *tags, name.replace("_", " ", 1)):
            if spelling in types:
                return types[spelling]
        raise unknown("type", name, dict.fromkeys(known.split()[-1] for known in types))

    def find_record(self, name: str) -> Record:
        declared = self.find_type(name)
        try:
            shape = self._resolver.declared_shape(declared, declared.at)
        except Incomplete as error:
            raise MlgenError(f"{error.message}: {error.hint}") from None
        if not isinstance(shape, Nested):
            raise MlgenError(f"'{declared.name}' is not a struct or a union")
        return shape.record

    def evaluate(self, expression: syntax.Expression) -> Value:
        """The value of a constant expression in this schema's own declarations."""
        return self._resolver.constants.constant(expression)

    def bind(self, text: Text, record: Record) -> Term:
        """A condition on a record's members, from outside the schema."""
        try:
            written = parse_expression(text, self.schema.typedef_names)
            return Binder(self._resolver, record.members).number(written)
        except Diagnostic as error:
            raise SchemaError([error]) from None

    def param_value(self, name: str, text: Text) -> Value:
        """A param's value from a constant expression, which may name enumerators."""
        if name not in self.params:
            raise unknown("param", name, self.params)
        try:
            value = self.evaluate(parse_expression(text, self.schema.typedef_names))
            return fitted(value, self.params[name].shape, None, text.at)
        except Diagnostic as error:
            raise SchemaError([error]) from None


def record_in(shape: Shape | None) -> Record | None:
    """The record at the bottom of a declarator's arrays and pointers."""
    if isinstance(shape, Array):
        return record_in(shape.element)
    if isinstance(shape, Integer) and shape.pointee:
        return record_in(shape.pointee())
    return shape.record if isinstance(shape, Nested) else None


def with_inline_records(record: Record, path: str = "") -> Iterator[tuple[str, Record]]:
    """The record and the types of its inline members, innermost first, each with its path."""
    for member in record.members.values():
        if member.declaration.inline and (inline := record_in(member.shape)):
            yield from with_inline_records(inline, f"{path}.{member.name}")
    yield path, record


def only_target(schema: model.Schema) -> Target | None:
    """The target of a schema that, with its imports, holds for just one."""
    try:
        listed = [set(map(target_at, part.targets)) for part in schema.closure() if part.targets]
    except Diagnostic:
        return None  # `lay_out` reports it, with the other errors.
    allowed = set.intersection(*listed) if listed else set()
    return allowed.pop() if len(allowed) == 1 else None


def lay_out(
    schema: model.Schema, target: Target, defines: Mapping[str, object] | None = None
) -> Layout:
    """Raise SchemaError with all independent errors, the schema's own included."""
    errors = Errors(error for part in schema.closure() for error in part.errors)
    overrides = {}
    constants = [constant.name for part in schema.closure() for constant in part.constants]
    for name, value in (defines or {}).items():
        if name not in constants and not errors:
            raise unknown("constant", name, constants)
        with errors.recovering():
            text = Text.from_option(
                f"-D {name}", str(int(value) if isinstance(value, bool) else value)
            )
            overrides[name] = parse_expression(text, schema.typedef_names)

    owners: dict[model.Declared, Resolver] = {}
    layouts: dict[model.Schema, Layout] = {}
    with collector_paused():
        for part in schema.closure():
            imports = tuple(
                layouts[imported] for imported in part.closure() if imported is not part
            )
            try:
                layouts[part] = _lay_out(Resolver(part, target, overrides, owners, errors), imports)
            except RecursionError:
                raise MlgenError(f"{part.path}: declarations are nested too deeply") from None
    if errors:
        raise SchemaError(errors)
    return layouts[schema]


def _lay_out(resolver: Resolver, imports: tuple[Layout, ...]) -> Layout:
    schema, target, errors = resolver.schema, resolver.target, resolver.errors
    constants = {name: value for i in imports for name, value in i.constants.items()}
    params = {name: param for i in imports for name, param in i.params.items()}
    shapes = {declared: shape for i in imports for declared, shape in i.shapes.items()}
    meanings = {record: meaning for i in imports for record, meaning in i.meanings.items()}

    with errors.recovering():
        allowed = [target_at(name) for name in schema.targets]
        if allowed and target not in allowed:
            names = ", ".join(row.name for row in allowed)
            message = f"this schema does not hold for {target.name}, only for {names}"
            raise Diagnostic(schema.targets[0].at, message)
    for constant in schema.constants:
        with errors.recovering():
            constants[constant.name] = resolver.value(constant, constant.at)
    for param in schema.params:
        with errors.recovering():
            params[param.name] = _param(param, resolver)
    for declared in schema.types:
        try:
            shapes[declared] = resolver.declared_shape(declared, declared.at)
        except Incomplete:
            if isinstance(declared, model.Typedef):
                with errors.recovering():
                    resolver.check_names(declared.type)
        except AlreadyReported:
            if isinstance(declared, model.Record):
                report_unknown_names(declared, resolver)
    for pointee in resolver.pointees:
        with errors.recovering():
            pointee()
    for declared in schema.types:
        if isinstance(declared, model.Record) and (outer := record_in(shapes.get(declared))):
            with errors.recovering():
                for _, record in with_inline_records(outer):
                    meanings[record] = interpret(record, resolver)
    calls = {owner: listed for i in imports for owner, listed in i.calls.items()}
    calls |= {d: calls_of(d, resolver) for d in schema.types if isinstance(d, model.Opaque)}
    return Layout(schema, target, imports, constants, params, shapes, meanings, calls, resolver)


def _param(param: model.Param, resolver: Resolver) -> Param:
    shape = resolver.param_shape(param)
    if param.default is None:
        return Param(param, shape, None)
    default = resolver.constants.constant(param.default)
    return Param(param, shape, fitted(default, shape, None, param.default.at))
