"""Format 2, as docs/file-format.md describes it.

Files of this format must open for ever, and their checksum covers fields in this order. So a field
may only be added, with a default, and never removed, renamed or moved.
"""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from cwboost.data.values import Kind
from cwboost.model.terms import TermKind

Count: TypeAlias = Annotated[int, Meta(ge=0, lt=2**31)]
Label: TypeAlias = bool | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float | str
MAX_DIFFERENCES = 5


class Record(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Array(Record, tag="array"):
    """Numbers, packed as storage/arrays.py describes."""

    dtype: Literal["float64", "int64", "bool"]
    shape: Annotated[tuple[Count, ...], Meta(max_length=8)]
    data: bytes
    differences: Annotated[int, Meta(ge=0, le=MAX_DIFFERENCES)] = 0


class Written(Record, tag="written"):
    """A single value that JSON has no type for."""

    kind: Literal["float", "int", "Decimal", "Timestamp", "Timedelta", "date", "time"]
    text: str


class Items(Record, tag="items"):
    kind: Literal["list", "tuple", "set", "frozenset", "array", "dict", "Series", "DataFrame"]
    items: list[Value]


class Loss(Record, tag="loss"):
    name: str
    parameters: dict[str, Value] = {}


class Instance(Record, tag="instance"):
    """An estimator, a base-learner, a splitter or a random state."""

    name: str
    parameters: dict[str, Value] = {}
    #: For a fitted estimator, the arguments of its `adopt`.
    fitted: dict[str, Value] | None = None


class Unsaved(Record, tag="unsaved"):
    """A parameter that was code."""

    name: str


class Feature(Record):
    name: str
    kind: Kind
    extent: tuple[float, float]
    levels: tuple[str, ...] = ()
    missing: bool = False
    ordered: bool = False
    special: tuple[float, ...] = ()


class Axis(Record):
    kind: Literal["spline", "polynomial", "levels", "dense"]
    mean: Array
    degree: Count = 0
    count: Count = 0
    breaks: Array | None = None
    uniform: bool = False
    cyclic: bool = False
    extrapolate: bool = False
    center: float = 0.0
    scale: float = 1.0
    intercept: bool = True
    missing: bool = False
    rug: Array | None = None
    special: Array | None = None


class Powers(Record, tag=True):
    degree: Count
    intercept: bool
    centers: tuple[float, ...]
    scales: tuple[float, ...]
    missing: tuple[bool, ...]


class CurveScores(Record, tag=True):
    grid: tuple[float, ...]
    quadrature: tuple[float, ...]
    means: tuple[float, ...]
    basis: tuple[tuple[float, ...], ...]


class Input(Record):
    features: Annotated[tuple[str, ...], Meta(min_length=1)]
    #: A position in the file's axes.
    axis: Count
    transform: Powers | CurveScores | None = None


class Term(Record):
    name: str
    kind: TermKind
    inputs: Annotated[tuple[Count, ...], Meta(max_length=3)] = ()
    level_names: tuple[str, ...] = ()
    joint_mean: Array | None = None


class Outcome(Record):
    target: Annotated[tuple[str, ...], Meta(min_length=1)]
    loss: Loss
    classes: list[Label] | None = None
    offset: str | None = None
    weights: str | None = None
    exposure: str | None = None
    exposure_unit: Annotated[float, Meta(gt=0)] = 1.0


class Fit(Record):
    """The model at an iteration. What is left out is what the path gives there."""

    iteration: Count
    #: The terms that have coefficients, and these one below the other.
    terms: Array | None = None
    coefficients: Array | None = None
    figures: dict[Literal["start", "importance", "risk", "state", "baseline"], Value] = {}


class Path(Record):
    start: Array
    risk: Array
    state: Array
    step_end: Array
    selected_term: Array
    selected_first: Array
    term: Array
    first: Array
    value_end: Array
    drop: Array
    #: By rising length, the steps of that length as rows, ordered by term and then by time.
    values: list[Array]


class History(Record):
    path: Path
    logs: list[tuple[str, Array]] = []
    held_out: tuple[str, ...] = ()
    learning_rate: float | None = None


class Model(Record, tag="model"):
    outcome: Outcome
    features: list[Feature]
    inputs: list[Input]
    terms: list[Term]
    iteration: Count
    fits: list[Fit] = []
    history: History | None = None
    array_widths: tuple[Count, ...] = ()
    edits: tuple[str, ...] = ()


Value: TypeAlias = Label | Array | Written | Items | Loss | Instance | Unsaved | Model | None


class Content(Record):
    #: Each stands once, however many models share it.
    axes: list[Axis]
    saved: Model | Instance


class Header(Struct):
    """What the files of all formats have."""

    format: Literal["cwboost"]
    version: int


class File(Header, forbid_unknown_fields=True):
    written_by: str
    checksum: str
    model: Content
