"""A formula as one SQL expression.

Values that are used more than once get names, in steps: each step hands on what later ones need.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import reduce
from typing import Any

from sqlglot import exp

from cwboost.base.checks import choice
from cwboost.data.features import Feature
from cwboost.export.dialects import DIALECTS, Dialect, Sql, call, case, cast
from cwboost.export.formula import Value, in_order
from cwboost.export.labels import Spellings

#: A value that nests deeper gets a name, as SQLite's parser has a stack of 100 entries.
DEEPEST = 6
#: After so many names, a sum is finished before more are made: PostgreSQL allows 1,664 columns.
MOST_NAMES_AT_ONCE = 400

_BINARY: dict[str, Any] = {
    "add": exp.Add,
    "sum": exp.Add,
    "subtract": exp.Sub,
    "multiply": exp.Mul,
    "less": exp.LT,
    "equal": exp.EQ,
}


def _schedule(result: Value) -> tuple[dict[Value, int], dict[Value, int]]:
    """For each value that gets a name, the step that makes it and the last step that reads it."""
    order, uses = in_order([result])
    for value in order:
        if value.operation in ("search", "window", "log"):  # they write their argument again
            uses[value.arguments[0]] += 1
    made: dict[Value, int] = {}
    depth: dict[Value, int] = {}
    earliest: dict[Value, int] = {}
    floor = names = 0
    for value in order:
        parts = value.arguments
        depth[value] = 1 + max((depth[part] for part in parts), default=0)
        earliest[value] = max([floor, *(earliest[part] for part in parts)]) if parts else 0
        is_short = value.operation in ("constant", "number") or (
            value.operation == "missing" and depth[value] == 2
        )
        is_long_sum = value.operation == "sum" and len(parts) > DEEPEST
        if value is result or is_short:
            continue
        if uses[value] > 1 or depth[value] > DEEPEST or is_long_sum:
            made[value] = step = max(floor, earliest[value])
            depth[value], earliest[value], names = 0, step + 1, names + 1
            if is_long_sum and names > MOST_NAMES_AT_ONCE:
                floor, names = step, 0
    read = {result: max(made.values(), default=-1) + 1}
    for value in reversed(order):
        for part in value.arguments:
            read[part] = max(read.get(part, 0), made.get(value, read[value]))
    return made, read


class _Writer:
    def __init__(self, dialect: Dialect, result: Value, columns: Collection[str]) -> None:
        self._dialect, self._result = dialect, result
        self._made, self._read = _schedule(result)
        self._prefix = "v"
        while any(name.lower().startswith(self._prefix) for name in columns):
            self._prefix += "_"
        self._names = {value: f"{self._prefix}{j}" for j, value in enumerate(self._made)}

    def whole(self) -> Sql:
        steps: list[dict[str, Sql]] = [{} for _ in range(self._read[self._result])]
        for value, made in self._made.items():
            steps[made][self._names[value]] = self._written(value)
            for step in steps[made + 1 : self._read[value]]:
                step[self._names[value]] = self._use(value)
        result = self._use(self._result)
        return self._dialect.with_steps(self._prefix, steps, result) if steps else result

    def _use(self, value: Value) -> Sql:
        if value in self._names:
            return self._dialect.earlier(self._prefix, self._names[value])
        written = self._written(value)
        is_operator = isinstance(written, exp.Binary) and not isinstance(written, exp.Dot)
        return exp.Paren(this=written) if is_operator else written

    def _level(self, feature: Feature) -> Sql:
        dialect, name, spellings = self._dialect, feature.name, Spellings(feature)
        position = dialect.by_label(name, spellings)
        if spellings.exact:
            position = case(spellings.exact.items(), position, dialect.as_text(name))
        if spellings.numbers:
            numbers = [(dialect.constant(x), j) for x, j in spellings.numbers.items()]
            absent = exp.Is(this=dialect.as_float(name), expression=exp.Null())
            rest = case([(absent, len(feature.levels))], spellings.unseen)
            by_number = case(numbers, rest, dialect.as_float(name))
            position = case([(dialect.holds_floats(name), by_number)], position)
        return position

    def _written(self, value: Value) -> Sql:
        dialect, data = self._dialect, value.data
        parts = [self._use(part) for part in value.arguments]
        match value.operation:
            case "constant":
                if data.is_integer() and 0 <= data < 2**15:
                    return exp.convert(int(data))
                return (
                    exp.Paren(this=dialect.constant(data)) if data < 0 else dialect.constant(data)
                )
            case "number":
                return dialect.number(data)
            case "level":
                return self._level(data)
            case "divide":
                return exp.Div(this=parts[0], expression=cast(parts[1], "double"), typed=True)
            case "floor" | "exp":
                return call(value.operation.upper(), cast(parts[0], "double"))
            case "log":
                at_zero = (parts[0].eq(0), dialect.minus_infinity())
                return case([at_zero], call("LN", parts[0]))
            case "missing":
                return exp.Is(this=parts[0], expression=exp.Null())
            case "where":
                return case([(parts[0], parts[1])], parts[2])
            case "search":
                return dialect.search(parts[0], data)
            case "window":
                return dialect.window(data[0], parts[0], data[1])
            case "item":
                return dialect.item(parts[0], value.arguments[0].data[1], data)
            case "label":
                mixed = len({type(label) for label in data[:-1]}) > 1
                plain = not mixed and isinstance(data[0], int | float)
                labels = [label if plain else str(label) for label in data[:-1]]
                return case(enumerate(labels), None, parts[0])
        operator = _BINARY[value.operation]
        return reduce(lambda left, right: operator(this=left, expression=right), parts)


def _check_names(dialect: Dialect, features: Collection[Feature]) -> None:
    seen: dict[object, str] = {}
    for feature in features:
        name = feature.name
        if not name or "\0" in "".join([name, *feature.levels]):
            raise ValueError(f"SQL cannot hold {name!r}: its name is empty, or it has a NUL.")
        if (other := seen.setdefault(dialect.identity(name), name)) != name:
            raise ValueError(
                f"To {dialect.name}, {other!r} and {name!r} are one column. Rename one and refit."
            )


def write_sql(result: Value, features: Collection[Feature], dialect: str) -> str:
    chosen = DIALECTS[choice("dialect", dialect, DIALECTS)]
    _check_names(chosen, features)
    whole = _Writer(chosen, result, [feature.name for feature in features]).whole()
    return str(whole.sql(chosen.name, copy=False))
