"""Expressions with their names resolved, their types checked and their constants folded."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from mlgen.layout.shapes import Array, Float, Integer, Member, Shape
from mlgen.schema.cparse import MAX_CONSTANT_BITS

MAX_SHIFT = 1024

Value: TypeAlias = int | float | str
Kind: TypeAlias = Literal["integer", "float", "text", "aggregate"]


@dataclass(frozen=True)
class Const:
    value: Value


@dataclass(frozen=True)
class ParamValue:
    name: str
    shape: Integer | Float


@dataclass(frozen=True)
class Load:
    """A member of the record itself, or of the record that `base` reads."""

    base: Load | Entry | None
    member: Member

    @property
    def shape(self) -> Shape:
        return self.member.shape


@dataclass(frozen=True)
class Entry:
    base: Load | Entry
    index: Term
    array: Array

    @property
    def shape(self) -> Shape:
        return self.array.element


@dataclass(frozen=True)
class Apply:
    """C's operator on one, two or (for '?:') three operands. Integers do not wrap."""

    operator: str
    operands: tuple[Term, ...]
    kind: Kind


Term: TypeAlias = Const | ParamValue | Load | Entry | Apply


def kind_of(term: Term) -> Kind:
    if isinstance(term, Apply):
        return term.kind
    if isinstance(term, Const):
        if isinstance(term.value, str):
            return "text"
        return "float" if isinstance(term.value, float) else "integer"
    if isinstance(term.shape, Integer | Float):
        return "float" if isinstance(term.shape, Float) else "integer"
    return "text" if isinstance(term.shape, Array) and term.shape.is_text else "aggregate"


def inputs_of(term: Term) -> Iterator[ParamValue | Load | Entry]:
    """The members, entries and params that a term reads, indexes included."""
    if isinstance(term, Apply):
        for operand in term.operands:
            yield from inputs_of(operand)
    elif not isinstance(term, Const):
        yield term
        step: Term | None = term
        while isinstance(step, Load | Entry):
            if isinstance(step, Entry):
                yield from inputs_of(step.index)
            step = step.base


def path_of(term: Load | Entry) -> str | None:
    """Such as 'a.b[2]', or for a character its text. None unless each index is a valid constant."""
    base = path_of(term.base) if term.base else ""
    if base is None:
        return None
    if isinstance(term, Load):
        return f"{base}.{term.member.name}" if base else term.member.name
    if term.array.is_text:
        return base
    index = term.index.value if isinstance(term.index, Const) else None
    return f"{base}[{index}]" if isinstance(index, int) and 0 <= index < term.array.length else None


def _divide(left: Any, right: Any) -> Any:
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _shift_count(count: int) -> int:
    if not 0 <= count <= MAX_SHIFT:
        raise ArithmeticError(f"a shift must be by 0 to {MAX_SHIFT} bits")
    return count


_UNARY: dict[str, Callable[[Any], Any]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "%": lambda left, right: left - _divide(left, right) * right,
    "<<": lambda left, right: left << _shift_count(right),
    ">>": lambda left, right: left >> _shift_count(right),
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}


def fold(symbol: str, values: list[Value]) -> Value:
    """Apply a unary or binary operator to constants, or raise ArithmeticError."""
    result = _UNARY[symbol](*values) if len(values) == 1 else _BINARY[symbol](*values)
    if isinstance(result, float):
        if not math.isfinite(result):
            raise ArithmeticError("the result is not finite")
        return result
    if int(result).bit_length() > MAX_CONSTANT_BITS:
        raise ArithmeticError(f"the result is past the limit of {MAX_CONSTANT_BITS} bits")
    return int(result)
