"""Formulas of a row's columns, in the few operations that both SQL and ONNX have.

Every number is a double, positions included. A value that is used twice is worked out once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from cwboost.base.typing import Floats
from cwboost.data.features import Feature

Operation: TypeAlias = Literal[
    "constant",  # data
    "number",  # the column of the feature `data`, times as seconds
    "level",  # the position of its label among the level names, or their count if it is unseen
    "add",
    "subtract",
    "multiply",
    "divide",
    "sum",  # of any number of values
    "floor",
    "exp",
    "log",
    "less",
    "equal",
    "missing",
    "where",
    "search",  # how many of the rising `data` are not above the value
    "window",  # with data = (table, offsets), the entries at those distances from a position
    "item",  # entry `data` of a window
    "label",  # the entry of `data` at a position
]
#: Longer sums are nested, as databases limit the depth of an expression.
LONGEST_SUM = 32


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    operation: Operation
    arguments: tuple[Value, ...] = ()
    data: Any = None
    __array_ufunc__ = None  # so that NumPy's numbers leave the arithmetic to it

    def equals(self, number: float) -> bool:
        return self.operation == "constant" and self.data == number

    def __add__(self, other: Operand) -> Value:
        other = as_value(other)
        return self if other.equals(0) else other if self.equals(0) else apply("add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self if as_value(other).equals(0) else apply("subtract", self, other)

    def __mul__(self, other: Operand) -> Value:
        other = as_value(other)
        if self.equals(1) or other.equals(1):
            return other if self.equals(1) else self
        return apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self if as_value(other).equals(1) else apply("divide", self, other)

    def __radd__(self, other: float) -> Value:
        return self + other

    def __rsub__(self, other: float) -> Value:
        return apply("subtract", other, self)

    def __rmul__(self, other: float) -> Value:
        return self * other

    def __rtruediv__(self, other: float) -> Value:
        return apply("divide", other, self)

    def __neg__(self) -> Value:
        return 0 - self

    def __lt__(self, other: Operand) -> Value:
        return apply("less", self, other)

    def __gt__(self, other: Operand) -> Value:
        return apply("less", other, self)


Operand: TypeAlias = Value | float


def as_value(operand: Operand) -> Value:
    return operand if isinstance(operand, Value) else Value("constant", data=float(operand))


def apply(operation: Operation, *operands: Operand, data: Any = None) -> Value:
    return Value(operation, tuple(map(as_value, operands)), data)


def column(feature: Feature) -> Value:
    return Value("level" if feature.is_factor else "number", data=feature)


def where(condition: Value, then: Operand, otherwise: Operand) -> Value:
    return apply("where", condition, then, otherwise)


def filled(value: Value, stand_in: float) -> Value:
    return where(apply("missing", value), stand_in, value)


def maximum(value: Value, other: Operand) -> Value:
    """Missing where `value` is, which SQL's GREATEST would hide."""
    return where(value < other, other, value)


def minimum(value: Value, other: Operand) -> Value:
    return where(value > other, other, value)


def clip(value: Value, low: float, high: float) -> Value:
    result = where(value > high, high, value) if high < np.inf else value
    return where(value < low, low, result) if low > -np.inf else result


def total(operands: Iterable[Operand]) -> Value:
    values = [value for value in map(as_value, operands) if not value.equals(0)]
    while len(values) > LONGEST_SUM:
        starts = range(0, len(values), LONGEST_SUM)
        values = [total(values[start : start + LONGEST_SUM]) for start in starts]
    if len(values) < 2:
        return values[0] if values else as_value(0)
    return apply("sum", *values)


def look_up(table: Floats, start: Value, offsets: Sequence[int] = (0,)) -> list[Value]:
    """The table's entries at these distances from a position."""
    if start.operation == "constant":
        return [as_value(table[int(start.data) + offset]) for offset in offsets]
    window = apply("window", start, data=(np.asarray(table, float), list(offsets)))
    return [apply("item", window, data=j) for j in range(len(offsets))]


def in_order(outputs: Sequence[Value]) -> tuple[list[Value], Counter[Value]]:
    """All values, each after its arguments, and how often each is used."""
    order, uses = [], Counter[Value]()
    # No recursion: a long chain is deeper than Python's stack.
    stack = [(value, False) for value in reversed(outputs)]
    while stack:
        value, ready = stack.pop()
        if ready:
            order.append(value)
            continue
        uses[value] += 1
        if uses[value] == 1:
            stack += [(value, True), *((part, False) for part in reversed(value.arguments))]
    return order, uses
