"""What a record's members mean: counts, selected arms, defaults and rules."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from mlgen.layout.binder import Binder
from mlgen.layout.resolver import Resolver
from mlgen.layout.shapes import Array, Float, Integer, Member, Nested, Record, Shape, innermost
from mlgen.layout.terms import Const, Load, ParamValue, Term, Value, fold, inputs_of
from mlgen.schema import model, syntax
from mlgen.schema.cparse import parse_expression
from mlgen.schema.diagnostics import Diagnostic, Position, Text

# For each union around a member: its index in `Meaning.choices`, and the values that select the
# arm which the member is in.
Arms: TypeAlias = tuple[tuple[int, tuple[int, ...]], ...]


@dataclass(frozen=True)
class Choice:
    """A union whose arms are members of the record: the record itself, or an anonymous one.

    A union's own choice comes first, and has no selector: the field that holds it brings one.
    Without a selector, nobody knows which arm is in use.
    """

    offset: int
    size: int
    selector: Term | None
    arms: Arms


@dataclass(frozen=True)
class Use:
    """What a member means. `minimum`, `maximum` and `equals` hold for each entry in use."""

    arms: Arms = ()
    count: Term | None = None
    select: Term | None = None
    minimum: Term | None = None
    maximum: Term | None = None
    equals: Term | None = None
    default: Value | tuple[Value, ...] | None = None


@dataclass(frozen=True)
class Rule:
    check: Term
    text: str
    message: str
    arms: Arms


@dataclass(frozen=True)
class Meaning:
    uses: Mapping[str, Use]
    choices: tuple[Choice, ...]
    rules: tuple[Rule, ...]
    length: Term | None
    tail: Member | None = None  # the flexible array, if a count or the length gives it entries

    @property
    def is_variable(self) -> bool:
        return self.length is not None or self.tail is not None

    def plain_member(self, term: Term | None, arms: Arms = ()) -> str:
        """The member that `term` merely reads, if packing is free to set it."""
        if not isinstance(term, Load) or term.base or term.member.declaration.equals:
            return ""
        return term.member.name if self.uses[term.member.name].arms in ((), arms) else ""


def tail_of(record: Record) -> Member | None:
    """A last array without a length of its own, if it has a `count` or the record a `length`."""
    last = next(reversed(list(record.members.values())), None)
    if last is None or not isinstance(last.shape, Array) or last.shape.length:
        return None
    return last if last.declaration.count or record.declaration.length else None


def interpret(record: Record, resolver: Resolver) -> Meaning:
    interpreter = _Interpreter(record, resolver)
    interpreter.visit(record, 0, (), None)
    length = None
    if record.declaration.length:
        with resolver.errors.recovering():
            length = interpreter.without_params(record.declaration.length, "length")
    uses, tail = interpreter.uses, tail_of(record)
    if tail and tail.name in uses:
        with resolver.errors.recovering():
            _check_tail(record, tail, uses[tail.name], length)
    if length is not None and not record.size:
        with resolver.errors.recovering():
            raise Diagnostic(record.declaration.at, "a record with 'length' needs a fixed member")
    return Meaning(uses, tuple(interpreter.choices), tuple(interpreter.rules), length, tail)


def _check_tail(record: Record, tail: Member, use: Use, length: Term | None) -> None:
    assert isinstance(tail.shape, Array)
    at = tail.declaration.at
    if use.arms or any(member.end > tail.offset for member in record.members.values()):
        raise Diagnostic(at, "an array that varies in size cannot be in a union")
    if not tail.shape.element.size or not record.size:
        raise Diagnostic(at, "an array that varies in size needs entries and a record with bytes")
    if tail.declaration.readonly:
        raise Diagnostic(at, "an array that varies in size cannot be 'readonly'")
    for term in filter(None, (use.count, length)):
        for source in inputs_of(term):
            while not isinstance(source, ParamValue) and source.base:
                source = source.base
            if isinstance(source, Load) and source.member is tail:
                raise Diagnostic(at, f"the size of '{tail.name}' cannot depend on its own entries")


def _refuse_variable(member: Member) -> None:
    held = innermost(member.shape)
    if isinstance(held, Nested) and (held.record.declaration.length or tail_of(held.record)):
        raise Diagnostic(
            member.declaration.at,
            f"'{member.name}' holds a record that varies in size, which would be cut short; "
            "point to it, or move its 'length' or its counted array to this record",
        )


def report_unknown_names(record: model.Record, resolver: Resolver) -> None:
    """A misspelt name in a rule is an error of its own, even in a record that has no layout."""
    parts = list(record.with_anonymous())
    if any(part.has_errors for part in parts):
        return
    fields = [field for part in parts for field in part.fields]
    members = [field.name for field in fields]
    written = [e for f in fields for e in (f.count, f.select, f.minimum, f.maximum, *f.when)]
    written += [record.length, *(rule.check for part in parts for rule in part.rules)]
    for expression in filter(None, written):
        for name in syntax.names_in(expression):
            if name.name not in members:
                with resolver.errors.recovering():
                    Binder(resolver, {}).name(name.name, name.at, members)


def fitted(value: Value, shape: Shape, width: int | None, at: Position) -> Value:
    """`value` as a scalar of this shape would hold it, or an error if it cannot."""
    if isinstance(shape, Integer) and isinstance(value, int):
        low, high = shape.limits(width)
        if low <= value <= high:
            return value
        raise Diagnostic(at, f"{value} does not fit: the type holds {low} to {high}")
    if isinstance(shape, Float) and not isinstance(value, str):
        code = {"binary16": "<e", "binary32": "<f"}.get(shape.format, "<d")
        try:
            return float(struct.unpack(code, struct.pack(code, value))[0])
        except (OverflowError, struct.error):
            pass
    raise Diagnostic(at, f"{value!r} does not fit this type")


class _Interpreter:
    def __init__(self, record: Record, resolver: Resolver) -> None:
        self.resolver, self.errors = resolver, resolver.errors
        self.binder = Binder(resolver, record.members)
        self.uses: dict[str, Use] = {}
        self.choices: list[Choice] = []
        self.rules: list[Rule] = []

    def visit(self, record: Record, offset: int, arms: Arms, selector: Term | None) -> None:
        """Interpret a record's fields, and those of the anonymous records in it."""
        choice, is_union = len(self.choices), record.declaration.is_union
        if is_union:
            self.choices.append(Choice(offset, record.size, selector, arms))
        taken: set[int] = set()
        for member in record.fields:
            field = member.declaration
            with self.errors.recovering():
                if field.when and not is_union:
                    raise Diagnostic(field.when[0].at, "'when' belongs on an arm of a union")
                inner = (*arms, (choice, self.when(field, taken))) if is_union else arms
                select = self.select(member)
                if member.name:
                    self.uses[member.name] = self.use(member, inner, select)
                    _refuse_variable(member)
                elif isinstance(member.shape, Nested):
                    self.visit(member.shape.record, offset + member.offset, inner, select)
                elif field.reserved or field.equals or field.minimum or field.maximum:
                    raise Diagnostic(field.at, "a bit-field needs a name to have rules")
        for rule in record.declaration.rules:
            with self.errors.recovering():
                self.rules.append(
                    Rule(self.binder.number(rule.check), rule.text, rule.message, arms)
                )

    def when(self, field: model.Field, taken: set[int]) -> tuple[int, ...]:
        values = tuple(map(self.resolver.constants.constant_integer, field.when))
        for written, value in zip(field.when, values, strict=True):
            if value in taken:
                raise Diagnostic(written.at, f"the value {value} already selects an arm")
            taken.add(value)
        return values

    def select(self, member: Member) -> Term | None:
        field, held = member.declaration, innermost(member.shape)
        is_union = isinstance(held, Nested) and held.record.declaration.is_union
        arms = held.record.declaration.fields if isinstance(held, Nested) and is_union else ()
        has_when = any(arm.when for arm in arms)
        if field.select is None:
            if field.inline and has_when:
                raise Diagnostic(field.at, "the arms have 'when', but the union has no 'select'")
            return None
        if not has_when:
            raise Diagnostic(field.select.at, "'select' belongs on a union whose arms have 'when'")
        return self.without_params(field.select, "select")

    def without_params(self, written: syntax.Expression, key: str) -> Term:
        term = self.binder.integer(written)
        if any(isinstance(source, ParamValue) for source in inputs_of(term)):
            raise Diagnostic(
                written.at, f"this '{key}' is needed to decode, so it cannot use params"
            )
        return term

    def use(self, member: Member, arms: Arms, select: Term | None) -> Use:
        field, shape = member.declaration, member.shape
        count = minimum = maximum = equals = default = None
        with self.errors.recovering():
            count = self.count(member)
        with self.errors.recovering():
            minimum = self.bound(member, field.minimum)
        with self.errors.recovering():
            maximum = self.bound(member, field.maximum)
        if isinstance(minimum, Const) and isinstance(maximum, Const):
            low, high = minimum.value, maximum.value
            if fold(">", [low, high]):
                raise Diagnostic(field.at, f"no value can pass: min {low} is above max {high}")
        if field.reserved and isinstance(innermost(shape), Nested):
            raise Diagnostic(field.at, "'reserved' belongs on numbers, pointers and their arrays")
        if field.equals:
            equals = self.value(member, field.equals)
        if isinstance(field.default, Text):
            default = self.constant(member, field.default)
        elif field.default is not None:
            is_list = isinstance(shape, Array) and not shape.is_text
            if not is_list or not isinstance(shape, Array) or len(field.default) > shape.length:
                raise Diagnostic(field.at, "this default needs an array with that many entries")
            if _is_multidimensional(shape):
                raise Diagnostic(field.at, "a list of defaults needs an array of one dimension")
            entries = tuple(self.constant(member, text) for text in field.default)
            return Use(arms, count, select, minimum, maximum, equals, entries)
        elif isinstance(equals, Const):
            default = equals.value
        return Use(arms, count, select, minimum, maximum, equals, default)

    def count(self, member: Member) -> Term | None:
        written, shape = member.declaration.count, member.shape
        if written is None:
            return None
        if isinstance(shape, Array) and not shape.length:
            return self.without_params(written, "count")
        if not isinstance(shape, Array) and not (isinstance(shape, Integer) and shape.pointee):
            raise Diagnostic(written.at, "'count' belongs on an array or a pointer")
        return self.binder.integer(written)

    def bound(self, member: Member, written: syntax.Expression | None) -> Term | None:
        if written is None:
            return None
        entry = innermost(member.shape)
        if isinstance(entry, Nested) or _text_array(member.shape):
            raise Diagnostic(written.at, "only numbers and arrays of numbers can have this key")
        term = self.binder.number(written)
        if isinstance(term, Const) and isinstance(entry, Float):
            # A float that was set to 0.1 must meet `max: 0.1`.
            return Const(fitted(term.value, entry, None, written.at))
        return term

    def value(self, member: Member, text: Text) -> Term:
        """An `equals` or a `default`. For a char array it is the text itself, quoted or not."""
        typedefs = self.resolver.schema.typedef_names
        if array := _text_array(member.shape):
            value: Value = text.value
            named = self.resolver.schema.scope.get(text.value)
            if text.value.startswith('"') or isinstance(named, model.Constant):
                value = self.binder.constant(parse_expression(text, typedefs))
            if not isinstance(value, str) or "\0" in value:
                raise Diagnostic(text.at, "expected text without a NUL")
            if len(value.encode(errors="surrogateescape")) > array.length:
                raise Diagnostic(text.at, f"the text does not fit in {array.length} bytes")
            return Const(value)
        term = self.bound(member, parse_expression(text, typedefs))
        assert term is not None
        if isinstance(term, Const):
            width = member.bits.width if member.bits else None
            return Const(fitted(term.value, innermost(member.shape), width, text.at))
        return term

    def constant(self, member: Member, text: Text) -> Value:
        term = self.value(member, text)
        if not isinstance(term, Const):
            raise Diagnostic(text.at, "a default must be a constant")
        return term.value


def _text_array(shape: Shape) -> Array | None:
    if not isinstance(shape, Array):
        return None
    return shape if shape.is_text else _text_array(shape.element)


def _is_multidimensional(shape: Array) -> bool:
    return isinstance(shape.element, Array) and not shape.element.is_text
