"""Formulas as an ONNX graph."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from cwboost import __version__
from cwboost.base.checks import unique_name
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.data.values import label_of
from cwboost.export.formula import Value, in_order
from cwboost.export.labels import SPACES, Spellings

#: The first with regular expressions.
OPSETS, IR_VERSION = {"": 20, "ai.onnx.ml": 2}, 9
#: Runtimes limit the size of a regular expression.
MOST_ALTERNATIVES = 500

_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "sum": "Sum",
    "floor": "Floor",
    "exp": "Exp",
    "log": "Log",
    "less": "Less",
    "equal": "Equal",
    "missing": "IsNaN",
    "where": "Where",
}


def _escaped(letter: str) -> str:
    return letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}"


class _Graph:
    def __init__(self, inputs: Sequence[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.taken = set(inputs)
        self._scalars: dict[str, str] = {}
        self._results: dict[Value, str] = {}
        self._tables: dict[Value, str] = {}
        self.rows = self.node("Shape", inputs[0]) if inputs else self.constant([1])

    def _name(self) -> str:
        return unique_name(f"v{len(self.taken)}", self.taken)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = self._name()
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), self._name()))
        return self.constants[-1].name

    def scalar(self, number: float) -> str:
        if repr(number) not in self._scalars:
            name = self.constant(number)
            # ONNX Runtime drops a sum with 0 or a product with 1, judged in single precision.
            if 0 < abs(number) < 1e-37 or 0 < abs(number - 1) < 1e-6:
                name = self.node("Expand", name, self.rows)
            self._scalars[repr(number)] = name
        return self._scalars[repr(number)]

    def _position(self, name: str) -> str:
        return self.node("Cast", name, to=TensorProto.INT64)

    def _search(self, value: str, cuts: Floats) -> str:
        """By halving. No value is as large as the NaNs that fill the table."""
        bits = len(cuts).bit_length()
        padded = np.r_[np.nan, cuts, np.full(2**bits - 1 - len(cuts), np.nan)]
        table, found = self.constant(padded), self.scalar(0)
        for bit in reversed(range(bits)):
            further = self.node("Add", found, self.scalar(2**bit))
            reached = self.node("GreaterOrEqual", value, self.node("Gather", table, further))
            found = self.node("Where", reached, further, found)
        return self.node("Cast", found, to=TensorProto.DOUBLE)

    def _loose_level(self, labels: str, spellings: Spellings) -> str:
        """ONNX cannot strip text or fold its case, so a pattern finds each bit of the position."""
        spaces = f"[{''.join(map(_escaped, SPACES))}]*"
        patterns = [(spellings.pattern(t, _escaped), j) for t, j in spellings.stripped.items()]
        shortfalls = []  # from the position of an unseen level, which no pattern matches
        for bit in range(spellings.unseen.bit_length()):
            chosen = [pattern for pattern, j in patterns if (spellings.unseen - j) >> bit & 1]
            for start in range(0, len(chosen), MOST_ALTERNATIVES):
                pattern = (
                    f"{spaces}(?:{'|'.join(chosen[start : start + MOST_ALTERNATIVES])}){spaces}"
                )
                matches = self.node("RegexFullMatch", labels, pattern=pattern)
                shortfalls.append(
                    self.node("Where", matches, self.scalar(2.0**bit), self.scalar(0.0))
                )
        return self.node("Sub", self.scalar(float(spellings.unseen)), self.node("Sum", *shortfalls))

    def _level(self, feature: Feature) -> str:
        known = {"": len(feature.levels)} | feature.positions
        exact = self.node(
            "LabelEncoder",
            feature.name,
            domain="ai.onnx.ml",
            keys_strings=list(known),
            values_int64s=list(known.values()),
            default_int64=-1,
        )
        others = self.node("NonZero", self.node("Less", exact, self.scalar(0)))
        others = self.node("Squeeze", others, self.constant([0]))
        loose = self._loose_level(self.node("Gather", feature.name, others), Spellings(feature))
        exact = self.node("Cast", exact, to=TensorProto.DOUBLE)
        return self.node("ScatterElements", exact, others, loose)

    def _written(self, value: Value) -> str:
        parts, data = [self._results[part] for part in value.arguments], value.data
        match value.operation:
            case "constant":
                return self.scalar(data)
            case "number":
                return str(data.name)
            case "level":
                return self._level(data)
            case "search":
                return self._search(parts[0], data)
            case "window":
                self._tables[value] = self.constant(data[0])
                return self._position(parts[0])
            case "item":
                window = value.arguments[0]
                offset = window.data[1][data]
                position = self.node("Add", parts[0], self.scalar(offset)) if offset else parts[0]
                return self.node("Gather", self._tables[window], position)
            case "label":
                return self.node(
                    "Gather", self.constant(_label_table(data)), self._position(*parts)
                )
        return self.node(_OPERATORS[value.operation], *parts)

    def columns(self, outputs: Sequence[Value]) -> list[str]:
        for value in in_order(outputs)[0]:
            self._results[value] = self._written(value)
        return [self.node("Expand", self._results[value], self.rows) for value in outputs]


def _label_table(labels: Sequence[Any]) -> Any:
    """Classes are text, as a label is in an input, and blank where there is none."""
    return np.array(["" if label is None else label_of(label) for label in labels], object)


def write_onnx(outputs: Sequence[Value], features: Collection[Feature]) -> onnx.ModelProto:
    kinds: dict[str, int] = {}
    for feature in features:
        kind = TensorProto.STRING if feature.is_factor else TensorProto.DOUBLE
        if not feature.name or kinds.setdefault(feature.name, kind) != kind:
            raise ValueError(f"ONNX needs a name and one type for the column {feature.name!r}.")
    graph = _Graph(list(kinds))
    columns = graph.columns(outputs)
    if len(columns) > 1:
        second = graph.constant([1])
        graph.node("Concat", *(graph.node("Unsqueeze", name, second) for name in columns), axis=1)
    graph.nodes[-1].output[0] = name = unique_name("prediction", graph.taken)
    kind = TensorProto.STRING if outputs[0].operation == "label" else TensorProto.DOUBLE
    describe = helper.make_tensor_value_info
    whole = helper.make_graph(
        graph.nodes,
        "cwboost",
        [describe(column, type, ["rows"]) for column, type in kinds.items()],
        [describe(name, kind, ["rows", len(columns)] if len(columns) > 1 else ["rows"])],
        graph.constants,
    )
    return helper.make_model(
        whole,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        producer_name="cwboost",
        producer_version=__version__,
    )
