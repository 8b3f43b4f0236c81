"""Models of any shape with random coefficients, built without a fit, and rows that try them."""

import itertools

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import cwboost as cw
from cwboost import _core
from cwboost.data.features import Feature
from cwboost.losses.residual import LossLogQuadratic
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import Snapshot
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Input, Term
from cwboost.model.transforms import CurveScores, Powers

Kind = _core.AxisKind
#: A number's kind, lowest value and range.
SCALES = [
    ("number", 0, 1),
    ("number", -30, 24),
    ("number", 1e9, 1),
    ("number", 0, 1e-50),
    ("number", 0, 1 + 1e-8),
    ("datetime", 1.6e9, 100),
    ("zoned datetime", -1e8, 3e8),
    ("duration", 0, 2e5),
]
LEVELS = [
    ("u", "v", "w"),
    ("AA", "Aa", "aa"),
    ("l'est", 'say "é"', "Ωμέγα", "a\\b%s?", "[x]*ü", "Straße", "東京", "(missing)", "--;"),
    ("10", "2.5", "1000000000000000", "ten"),
    ("False", "True"),
    (" a", "a", "b "),
]
NAMES = ["x", "v0", "select", 'a "b`', "é [x]", "V", "prediction", "a.b"]
#: A loss, its classes, and the engine's number of scores.
OUTCOMES = [
    (cw.LossQuadratic(), None, 1),
    (cw.LossPoisson(), None, 1),
    (cw.LossGamma(), None, 1),
    (LossLogQuadratic(ceiling=1.5), None, 1),
    (cw.LossQuantile([0.1, 0.4, 0.6, 0.9]), None, 4),
    (cw.LossOrdinal(grades=3), ["low", "mid", "high"], 1),
    (cw.LossBinomial(), ["no", "y'es"], 1),
    (cw.LossMultinomial(), [3, 5, 8], 3),
    (cw.LossFunctional([0, 1, 3], 1, 0), None, 2),
]


def axis_with_means(rng, **shape):
    size = _core.Axis(_core.AxisShape(**shape)).size
    return _core.Axis(_core.AxisShape(**shape, mean=rng.dirichlet(np.ones(size))))


def random_feature(rng, name):
    missing = bool(rng.integers(2))
    if rng.random() < 0.35:
        return Feature(name, "factor", LEVELS[rng.integers(len(LEVELS))], missing)
    kind, low, span = SCALES[rng.integers(len(SCALES))]
    special = (-999.0, low + span / 2)[: rng.integers(3)] if kind == "number" else ()
    return Feature(name, kind, (), missing, (low, low + span), special=special)


def random_input(rng, feature, most_degree):
    if feature.is_factor:
        axis = axis_with_means(rng, kind=Kind.levels, count=len(feature.level_names))
        return Input((feature.name,), axis)
    low, high = feature.extent
    shape = {"missing": feature.missing, "special": list(feature.special)}
    if rng.random() < 0.25:
        shape |= {"kind": Kind.polynomial, "degree": rng.integers(1, min(most_degree, 3) + 1)}
        shape |= {"center": (low + high) / 2, "scale": high - low, "intercept": rng.random() < 0.5}
        return Input((feature.name,), axis_with_means(rng, **shape))
    cells, uniform = rng.choice([1, 2, 5, 40 if most_degree > 3 else 3]), rng.random() < 0.5
    steps = np.ones(cells) if uniform else rng.uniform(0.2, 1, cells)
    breaks = low + (high - low) * np.r_[0, steps.cumsum()] / steps.cumsum()[-1]
    shape |= {"kind": Kind.spline, "degree": rng.integers(most_degree + 1), "uniform": uniform}
    shape |= [{}, {"cyclic": True}, {"extrapolate": True}][rng.integers(3)]
    return Input((feature.name,), axis_with_means(rng, breaks=breaks.tolist(), **shape))


def dense_inputs(rng, features):
    names = tuple(f.name for f in features)
    centers = tuple(float(np.mean(f.extent)) for f in features)
    scales = tuple(float(np.ptp(f.extent)) for f in features)
    grid, basis = tuple(range(len(names))), tuple(map(tuple, rng.random((len(names), 2))))
    for transform in (
        Powers(2, bool(rng.integers(2)), centers, scales, tuple(f.missing for f in features)),
        CurveScores(grid, tuple(1 / scale for scale in scales), centers, basis),
    ):
        yield Input(names, axis_with_means(rng, kind=Kind.dense, count=transform.width), transform)


def model_of(outcome, features, inputs, rng, scores=1, **parts):
    terms = tuple(Term(f"t{j}", "interaction", tuple(one)) for j, one in enumerate(inputs))
    coefficients = {j: rng.normal(0, 0.3, (term.size, scores)) for j, term in enumerate(terms)}
    features, start = {f.name: f for f in features}, rng.normal(size=scores)
    importance = rng.random(len(terms))
    fit = AdditiveModel(
        outcome, features, terms, start, coefficients, importance, 1.0, 0.0, **parts
    )
    return cw.Model(Snapshot(fit, 1))


def random_model(rng, which=None):
    features = [random_feature(rng, str(name)) for name in rng.choice(NAMES, 3, replace=False)]
    inputs = [(), *([random_input(rng, feature, 5)] for feature in features)]
    for order, degree in [(2, 3), (3, 1)]:
        inputs.append([random_input(rng, features[j], degree) for j in rng.permutation(3)[:order]])
    if numbers := [f for f in features if not f.is_factor and not f.special]:
        inputs += [[part] for part in dense_inputs(rng, numbers)]
    loss, classes, scores = OUTCOMES[rng.integers(len(OUTCOMES)) if which is None else which]
    outcome = Outcome(
        ("y0", "y1", "y2") if loss.target_kind == "curve" else ("y",),
        loss,
        classes and np.array(classes),
        offset="shift" if rng.random() < 0.5 else None,
        exposure="years" if loss.exposure_as else None,
    )
    inputs = [one for one in inputs if rng.random() < 0.9]
    thresholds = np.array([[-0.5], [1.0]]) if loss.has_baseline else None
    return model_of(outcome, features, inputs, rng, scores, baseline=thresholds)


def awkward_labels(rng, levels, rows):
    if "10" in levels and rng.random() < 0.6:
        return rng.choice([10, 2.5, 7, np.nan] if rng.random() < 0.5 else [10, 7, 10**15], rows)
    if "True" in levels and rng.random() < 0.6:
        return rng.random(rows) < 0.5
    changes = [str, str.upper, str.lower, " {}\t".format, "\xa0{}".format, "{}x".format]
    texts = [change(level) for level in levels for change in changes]
    texts += ['say "e\u0301"', "10.0", "", "  ", None, None]
    return pd.Series(rng.choice(np.array(texts, object), rows), dtype=object)


def awkward_numbers(rng, feature, breaks, rows):
    low, high = feature.extent
    marks = [np.nan, np.nan, low, high, *feature.special, *rng.choice([low, *breaks], 6)]
    values = low + (high - low) * rng.uniform(-0.7, 1.7, rows)
    values = np.where(rng.random(rows) < 0.5, values, rng.choice(marks, rows))
    if feature.kind == "number":
        return values
    elapsed = pd.Series(np.round(values * 1e6).astype("timedelta64[us]"))
    if feature.kind == "duration":
        return elapsed
    times = elapsed + np.datetime64(0, "us")
    zoned = times.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")
    return times if feature.kind == "datetime" else zoned


def awkward_rows(rng, model, rows=40):
    fit, columns = model.additive, {}
    inputs = [part for term in fit.terms for part in term.inputs]
    for name, feature in fit.features.items():
        breaks = [x for part in inputs if part.features == (name,) for x in part.axis.shape.breaks]
        columns[name] = (
            awkward_labels(rng, feature.levels, rows)
            if feature.is_factor
            else awkward_numbers(rng, feature, breaks, rows)
        )
    years = rng.choice([0, 0.25, 3], rows)
    return pd.DataFrame(columns | {"shift": rng.normal(size=rows), "years": years})


GENERATORS = st.integers(0, 2**32).map(np.random.default_rng)


def largest_default_model(rng):
    """Broken lines of 256 knots, 70 surfaces of 32 × 32 and 20 triples of 8 × 8 × 8."""
    features = [Feature(f"x{j}", missing=j % 2 == 0, extent=(0, 1)) for j in range(14)]

    def lines(knots):
        shapes = [
            {"degree": 1, "breaks": np.sort(rng.random(knots)).tolist(), "missing": f.missing}
            for f in features
        ]
        axes = [axis_with_means(rng, kind=Kind.spline, **shape) for shape in shapes]
        return [Input((f.name,), axis) for f, axis in zip(features, axes, strict=True)]

    inputs = [[part] for part in lines(256)]
    for order, knots, count in [(2, 32, 70), (3, 8, 20)]:
        inputs += list(itertools.combinations(lines(knots), order))[:count]
    return model_of(Outcome(("y",), cw.LossPoisson()), features, inputs, rng)
