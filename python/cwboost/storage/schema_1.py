"""Format 1, which is only read. Its checksum covers fields in this order, so none may change."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from cwboost.data.values import Kind
from cwboost.storage.schema import Count, CurveScores, Header, Label, Powers

Figure: TypeAlias = float | Literal["inf", "-inf", "nan"]


class Record(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Feature(Record):
    name: str
    kind: Kind
    extent: tuple[float, float]
    levels: tuple[str, ...] = ()
    missing: bool = False


class Axis(Record):
    kind: Literal["spline", "polynomial", "levels", "dense"]
    mean: list[float]
    degree: Count = 0
    count: Count = 0
    breaks: list[float] = []
    uniform: bool = False
    cyclic: bool = False
    extrapolate: bool = False
    center: float = 0.0
    scale: float = 1.0
    intercept: bool = True
    missing: bool = False
    rug: list[float] = []


class Input(Record):
    features: Annotated[tuple[str, ...], Meta(min_length=1)]
    axis: Axis
    transform: Powers | CurveScores | None = None


class Term(Record):
    name: str
    inputs: Annotated[tuple[Count, ...], Meta(max_length=2)] = ()
    level_names: tuple[str, ...] = ()


class Path(Record):
    start: Annotated[list[float], Meta(min_length=1)]
    risk: list[Figure]
    state: list[Figure]
    step_end: list[Count]
    selected_term: list[Count]
    selected_first: list[Count]
    term: list[Count]
    first: list[Count]
    value_end: list[Count]
    drop: list[Figure]
    values: list[float]


class Loss(Record):
    name: str
    parameters: dict[str, int | float | str | tuple[float, ...] | None] = {}


class Baseline(Record):
    iteration: Count
    log_hazard: list[tuple[float, float]]


class Model(Record, tag="single"):
    target: Annotated[tuple[str, ...], Meta(min_length=1)]
    loss: Loss
    features: list[Feature]
    inputs: list[Input]
    terms: list[Term]
    path: Path
    iteration: Count
    classes: list[Label] | None = None
    offset: str | None = None
    weights: str | None = None
    logs: list[tuple[str, list[Figure]]] = []
    held_out: tuple[str, ...] = ()
    learning_rate: float | None = None
    array_widths: tuple[Count, ...] = ()
    baseline: Baseline | None = None


class Linked(Record, tag="multi-target"):
    about: dict[str, Any]
    links: list[Model]


class File(Header, forbid_unknown_fields=True):
    written_by: str
    checksum: str
    model: Model | Linked
