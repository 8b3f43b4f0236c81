"""What the databases do differently: reading columns, tables of numbers, and naming values."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, ClassVar, TypeAlias

from sqlglot import exp

from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.export.labels import SPACES, Spellings

Sql: TypeAlias = Any
#: By name, the values of a step. Each may use those of the step before.
Step: TypeAlias = Mapping[str, Sql]
text = exp.Literal.string


def call(function: str, *arguments: Sql) -> Sql:
    return exp.Anonymous(this=function, expressions=[exp.convert(a) for a in arguments])


def cast(value: Sql, to: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build(to))


def case(branches: Iterable[tuple[Sql, Sql]], default: Sql, subject: Sql = None) -> Sql:
    ifs = [exp.If(this=exp.convert(when), true=exp.convert(then)) for when, then in branches]
    return exp.Case(this=subject, ifs=ifs, default=exp.convert(default))


def plus(value: Sql, number: int) -> Sql:
    return exp.Add(this=value, expression=exp.convert(number))


class Dialect(ABC):
    name: ClassVar[str]

    def identity(self, name: str) -> object:
        """What the database tells columns apart by."""
        return name.encode().lower()

    def column(self, name: str) -> Sql:
        return exp.column(name, quoted=True)

    def digits(self, number: float) -> str:
        return repr(number)

    def constant(self, number: float) -> Sql:
        digits = self.digits(number)
        return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)

    def minus_infinity(self) -> Sql:
        return cast(text("-Infinity"), "double")

    @abstractmethod
    def number(self, feature: Feature) -> Sql:
        """A double, or NULL if it is missing. Times are seconds."""

    def as_text(self, name: str) -> Sql:
        return cast(self.column(name), "text")

    def stripped(self, name: str) -> Sql:
        spaces = call("CONCAT", *(call("CHR", ord(space)) for space in SPACES))
        return call("COALESCE", call("TRIM", self.as_text(name), spaces), "")

    def folded(self, name: str, spellings: Spellings) -> Sql:
        pairs = spellings.folding  # LOWER would depend on the locale
        return call("TRANSLATE", self.stripped(name), "".join(pairs), "".join(pairs.values()))

    def by_label(self, name: str, spellings: Spellings) -> Sql:
        return case(spellings.stripped.items(), spellings.unseen, self.folded(name, spellings))

    @abstractmethod
    def holds_floats(self, name: str) -> Sql: ...

    def as_float(self, name: str) -> Sql:
        """Through text, so that it is valid whatever the column's type."""
        return call("NULLIF", cast(self.as_text(name), "double"), cast(text("NaN"), "double"))

    def search(self, value: Sql, cuts: Floats, passed: int = 0) -> Sql:
        """A tree of at most 16 branches a level."""
        if not len(cuts):
            return exp.convert(passed)
        size = len(cuts) // 16 + 1
        starts = range(0, len(cuts) + 1, size)
        leaves = [self.search(value, cuts[at : at + size - 1], passed + at) for at in starts]
        tests = [
            exp.LT(this=value.copy(), expression=self.constant(float(cuts[at - 1])))
            for at in starts[1:]
        ]
        return case(zip(tests, leaves, strict=False), leaves[-1])

    @abstractmethod
    def window(self, table: Floats, start: Sql, offsets: Sequence[int]) -> Sql: ...

    @abstractmethod
    def item(self, window: Sql, offsets: Sequence[int], position: int) -> Sql: ...

    def earlier(self, prefix: str, name: str) -> Sql:
        """A value of the step before."""
        return exp.column(name)

    def with_steps(self, prefix: str, steps: Sequence[Step], result: Sql) -> Sql:
        """A subquery of one row. The offsets keep a planner from writing each value out again."""
        tables: list[Sql] = []

        def select(values: Iterable[Sql]) -> Sql:
            query = exp.Select(expressions=list(values))
            return query.from_(f"{prefix}step{len(tables)}", copy=False) if tables else query

        for step in steps:
            query = select(exp.alias_(value, name, copy=False) for name, value in step.items())
            alias = exp.TableAlias(this=exp.to_identifier(f"{prefix}step{len(tables) + 1}"))
            tables.append(
                exp.CTE(this=query.limit(1, copy=False).offset(0, copy=False), alias=alias)
            )
        query = select([result])
        query.set("with_", exp.With(expressions=tables))
        return exp.Subquery(this=query)


class DuckDB(Dialect):
    name = "duckdb"

    def number(self, feature: Feature) -> Sql:
        column = self.column(feature.name)
        if feature.kind != "number":
            return call("EPOCH", column)
        return call("NULLIF", cast(column, "double"), cast(text("NaN"), "double"))

    def by_label(self, name: str, spellings: Spellings) -> Sql:
        # Its CASE would strip the label again for every level.
        labels = call("LIST_VALUE", *spellings.stripped)
        found = call("LIST_POSITION", labels, self.folded(name, spellings))
        position = call("LIST_EXTRACT", call("LIST_VALUE", *spellings.stripped.values()), found)
        return call("COALESCE", position, spellings.unseen)

    def holds_floats(self, name: str) -> Sql:
        return call("REGEXP_MATCHES", call("TYPEOF", self.column(name)), "^(DOUBLE|FLOAT|DECIMAL)")

    def window(self, table: Floats, start: Sql, offsets: Sequence[int]) -> Sql:
        numbers = cast(text(json.dumps(table.tolist(), separators=(",", ":"))), "double[]")
        positions = [plus(cast(start.copy(), "int"), offset + 1) for offset in offsets]
        return call("LIST_SELECT", numbers, call("LIST_VALUE", *positions))  # a slice is far slower

    def item(self, window: Sql, offsets: Sequence[int], position: int) -> Sql:
        return call("LIST_EXTRACT", window, position + 1)

    def earlier(self, prefix: str, name: str) -> Sql:
        return exp.Dot(this=exp.to_identifier(prefix), expression=exp.to_identifier(name))

    def with_steps(self, prefix: str, steps: Sequence[Step], result: Sql) -> Sql:
        """Functions on a list of one struct. A subquery would become a join, and reorder rows."""

        def then(before: Sql, body: Sql) -> Sql:
            function = exp.Lambda(this=body, expressions=[exp.to_identifier(prefix)], colon=True)
            return call("LIST_TRANSFORM", before, function)

        structs = [
            call(
                "STRUCT_PACK",
                *(exp.PropertyEQ(this=exp.to_identifier(n), expression=v) for n, v in step.items()),
            )
            for step in steps
        ]
        last = reduce(then, [*structs[1:], result], call("LIST_VALUE", structs[0]))
        return call("LIST_EXTRACT", last, 1)


class PostgreSQL(Dialect):
    name = "postgres"

    def identity(self, name: str) -> object:
        return name.encode()[:63]

    def number(self, feature: Feature) -> Sql:
        column = self.column(feature.name)
        if feature.kind != "number":
            column = exp.Extract(this=exp.var("EPOCH"), expression=column)
        elif set(feature.extent) <= {0, 1}:  # it may be boolean, which has no cast to double
            as_text = self.as_text(feature.name)
            column = case([("true", "1"), ("false", "0")], as_text, as_text.copy())
        return call("NULLIF", cast(column, "double"), cast(text("NaN"), "double"))

    def holds_floats(self, name: str) -> Sql:
        kind = cast(call("PG_TYPEOF", self.column(name)), "text")
        return kind.isin("double precision", "real", "numeric")

    def _array(self, table: Floats) -> Sql:
        return cast(text(f"{{{','.join(map(repr, table.tolist()))}}}"), "double[]")

    def search(self, value: Sql, cuts: Floats, passed: int = 0) -> Sql:
        return call("WIDTH_BUCKET", cast(value, "double"), self._array(cuts))

    def _subscript(self, array: Sql, subscript: Sql) -> Sql:
        return exp.Bracket(this=exp.Paren(this=array), expressions=[subscript], offset=1)

    def window(self, table: Floats, start: Sql, offsets: Sequence[int]) -> Sql:
        start = cast(start, "int")
        stretch = exp.Slice(this=plus(start, 1), expression=plus(start.copy(), max(offsets) + 1))
        return self._subscript(self._array(table), stretch)

    def item(self, window: Sql, offsets: Sequence[int], position: int) -> Sql:
        return self._subscript(window, exp.convert(offsets[position] + 1))


class SQLite(Dialect):
    """It has no arrays, so a table is a blob of numbers written at one width."""

    name = "sqlite"
    WIDTH = 24

    def column(self, name: str) -> Sql:
        # In double quotes, the name of a column that is absent would be read as a string.
        return exp.Var(this=f"`{name.replace('`', '``')}`")

    def digits(self, number: float) -> str:
        return f"{number:.17g}"  # it can misread the shortest digits by a bit

    def minus_infinity(self) -> Sql:
        return exp.Literal(this="-9e999", is_string=False)

    def number(self, feature: Feature) -> Sql:
        column = call("NULLIF", self.column(feature.name), "")
        if not feature.kind.endswith("datetime"):
            return cast(column, "double")
        # Its own functions round to milliseconds, so the fraction is taken out and added after.
        tail = call("SUBSTR", column, 20)
        zone = call("LTRIM", tail.copy(), ".0123456789")
        whole = exp.DPipe(this=call("SUBSTR", column.copy(), 1, 19), expression=zone)
        fraction = call(
            "SUBSTR",
            tail,
            1,
            exp.Sub(this=call("LENGTH", tail.copy()), expression=call("LENGTH", zone.copy())),
        )
        seconds = cast(call("STRFTIME", "%s", whole), "double")
        return exp.Paren(this=exp.Add(this=seconds, expression=cast(fraction, "double")))

    def stripped(self, name: str) -> Sql:
        spaces = call("CHAR", *map(ord, SPACES))
        return call("COALESCE", call("TRIM", self.as_text(name), spaces), "")

    def by_label(self, name: str, spellings: Spellings) -> Sql:
        known, key = dict(spellings.stripped), self.stripped(name)
        if known.keys() <= {"", "true", "false"}:  # it stores booleans as numbers
            known |= {
                n: known[word] for n, word in [("0", "false"), ("1", "true")] if word in known
            }
        # LOWER folds only ASCII.
        foreign = {c for c, forms in spellings.cases.items() if not "".join(forms).isascii()}
        globs = [
            (
                call(
                    "GLOB",
                    spellings.pattern(t, lambda c: f"[{c}]" if c in "*?[" else c),
                    key.copy(),
                ),
                j,
            )
            for t, j in known.items()
            if foreign.intersection(t)
        ]
        rest = case(globs, spellings.unseen) if globs else spellings.unseen
        return case(known.items(), rest, call("LOWER", key) if spellings.cases else key)

    def holds_floats(self, name: str) -> Sql:
        return call("TYPEOF", self.column(name)).eq("real")

    def as_float(self, name: str) -> Sql:
        return self.column(name)

    def window(self, table: Floats, start: Sql, offsets: Sequence[int]) -> Sql:
        numbers = "".join(self.digits(number).ljust(self.WIDTH) for number in table.tolist())
        offset = exp.Mul(this=cast(start, "int"), expression=exp.convert(self.WIDTH))
        length = (max(offsets) + 1) * self.WIDTH
        return call("SUBSTR", cast(text(numbers), "blob"), plus(offset, 1), length)

    def item(self, window: Sql, offsets: Sequence[int], position: int) -> Sql:
        return cast(
            call("SUBSTR", window, offsets[position] * self.WIDTH + 1, self.WIDTH), "double"
        )


DIALECTS: dict[str, Dialect] = {d.name: d for d in (DuckDB(), PostgreSQL(), SQLite())}
DIALECTS["postgresql"] = DIALECTS["postgres"]
