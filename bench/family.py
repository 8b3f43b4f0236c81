"""Time each loss, base-learner and optimizer on one simulated table, set-up included.

Run `python bench/family.py`. It prints Markdown tables, and needs a C++ compiler for the plug-ins.
"""

import runpy
import tempfile
import time
from collections.abc import Callable, Iterator
from ctypes import CDLL
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import cwboost as cw

ROWS, ITERATIONS = 10_000, 200
NUMBERS = [f"x{j}" for j in range(10)]
FACTORS = [f"g{j}" for j in range(10)]
GRID = np.linspace(0, 1, 50)
CURVE = [f"t{j}" for j in range(len(GRID))]
Row = tuple[str, Callable[[], cw.Compboost]]


def simulate(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = 0.84 * rng.normal(size=(ROWS, 10)) + 0.55 * rng.normal(size=(ROWS, 1))
    signal = 0.5 * (np.sin(2 * x[:, 0]) + 0.8 * x[:, 1] + 0.7 * abs(x[:, 2]) + np.tanh(x[:, 3]))
    mean, y = np.exp(signal), signal + rng.normal(0, 0.5, ROWS)
    curves = np.outer(signal, np.cos(3 * GRID)) + rng.normal(size=(ROWS, len(GRID)))
    levels = np.clip(8 * x + 25, 0, 49).astype(int)
    parts = [
        pd.DataFrame(x, columns=NUMBERS),
        pd.DataFrame(levels, columns=FACTORS).astype("category"),
        pd.DataFrame(curves, columns=CURVE),
    ]
    return pd.concat(parts, axis=1).assign(
        z=rng.normal(size=ROWS),
        group=rng.choice(list("abcde"), ROWS),
        y=y,
        count=rng.negative_binomial(3, 3 / (3 + mean)),
        amount=rng.gamma(3, mean / 3),
        claim=rng.gamma(rng.poisson(mean)),
        label=y > 0.3,
        grade=np.digitize(y, [-0.5, 0, 0.5, 1]),
        time=rng.exponential(1 / mean).round(2),
        event=rng.random(ROWS) < 0.7,
    )


DATA, HELD_OUT = simulate(0), simulate(1)
SPLINE = cw.BaselearnerPSpline(df=4)


def model_of(target, loss=None, learner=SPLINE, features=NUMBERS, **options) -> cw.Compboost:
    used = [*np.ravel(features), *np.atleast_1d(target), "z", "group"]
    model = cw.Compboost(DATA[list(dict.fromkeys(used))], target, loss, **options)
    for feature in features:
        model.add_baselearner(feature, "it", learner)
    return model


def losses(library: CDLL) -> Iterator[Row]:
    python = cw.LossCustom(
        lambda y, f: np.logaddexp(y - f, f - y), lambda y, f: np.tanh(f - y), np.mean
    )
    for name, target, loss in [
        *((name, "y", name) for name in ("quadratic", "absolute", "huber")),
        ("quantile 0.9", "y", cw.LossQuantile(0.9)),
        ("expectile 0.9", "y", cw.LossExpectile(0.9)),
        ("poisson", "count", "poisson"),
        ("negative binomial", "count", "negative_binomial"),
        ("gamma", "amount", "gamma"),
        ("tweedie", "claim", "tweedie"),
        ("binomial", "label", "binomial"),
        ("multinomial, 5 classes", "grade", "multinomial"),
        ("cox", ["time", "event"], "cox"),
        ("functional, 50 points", CURVE, cw.LossFunctional(GRID)),
        ("log cosh in Python", "y", python),
        ("log cosh compiled", "y", cw.LossCompiled(library.log_cosh, library.log_cosh_gradient)),
    ]:
        yield name, lambda target=target, loss=loss: model_of(target, loss)


def with_mandatory() -> cw.Compboost:
    model = model_of("y")
    model.add_baselearner("group", "level", cw.BaselearnerPolynomial(), mandatory=True)
    return model


def learners(library: CDLL) -> Iterator[Row]:
    pairs = [[NUMBERS[j - 1], NUMBERS[j]] for j in range(10)]
    steps = np.diff(np.eye(50), axis=0)
    field = cw.BaselearnerDesign(pd.DataFrame(np.eye(50)), steps.T @ steps, df=4)
    waves = cw.BaselearnerDesign(lambda x: np.sin(np.outer(x, np.arange(1, 9) / 2)), df=4)
    stump = cw.BaselearnerCompiled(library.stump_fit, library.stump_predict, 3)
    for name, learner, features in [
        ("line", cw.BaselearnerPolynomial(), NUMBERS),
        ("parabolas of two features", cw.BaselearnerPolynomial(2), pairs),
        ("dummies, 50 levels", cw.BaselearnerPolynomial(), FACTORS),
        ("ridge, 50 levels", cw.BaselearnerCategorical(), FACTORS),
        ("spline", SPLINE, NUMBERS),
        ("cyclic", cw.BaselearnerPSpline(df=4, cyclic=(0, np.pi)), NUMBERS),
        ("monotone", cw.BaselearnerPSpline(df=4, monotone=1), NUMBERS),
        ("centered", cw.BaselearnerPSpline(df=1, centered=True), NUMBERS),
        ("by a number", cw.BaselearnerPSpline(df=4, by="z"), NUMBERS),
        ("by 5 levels", cw.BaselearnerPSpline(df=4, by="group"), NUMBERS),
        ("tensor", cw.BaselearnerTensor(), pairs),
        ("one curve of 50 points", cw.BaselearnerFunctional(), [CURVE]),
        ("Markov field, 50 levels", field, FACTORS),
        ("design, 8 columns", waves, NUMBERS),
        ("one tree of depth 2", cw.BaselearnerCustom(DecisionTreeRegressor(max_depth=2)), ["x0"]),
        ("compiled stump", stump, NUMBERS),
    ]:
        yield name, lambda learner=learner, of=features: model_of("y", None, learner, of)
    yield "splines and a mandatory factor", with_mandatory
    yield "boost_components", lambda: cw.boost_components(DATA[[*NUMBERS, "y"]], "y", iterations=0)


def timed(make: Callable[[], cw.Compboost], iterations: int) -> str:
    """The seconds and CPU seconds of the faster of two fits, as table cells."""
    times = []
    for _ in range(2):
        wall, cpu = time.perf_counter(), time.process_time()
        make().train(iterations)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return "{:.3f} | {:.3f}".format(*min(times))


def header(*columns: str) -> None:
    columns = (*columns, "Seconds", "CPU seconds")
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def optimizers() -> None:
    """How long each takes to reach the training risk of 2,000 plain iterations."""
    header("Loss", "Optimizer", "Iterations", "Held-out risk")
    for target, loss in [("y", "quadratic"), ("label", "binomial"), ("count", "poisson")]:
        goal = model_of(target, loss).train(2000).get_inbag_risk()[-1]
        for optimizer in (cw.OptimizerCoordinateDescent, cw.OptimizerAGBM, cw.OptimizerHybrid):

            def make(target=target, loss=loss, optimizer=optimizer) -> cw.Compboost:
                model = model_of(target, loss, optimizer=optimizer())
                model.add_logger("held_out", cw.LoggerOobRisk(HELD_OUT[[*NUMBERS, target]]))
                return model

            model = make()
            while model.get_inbag_risk()[-1] > goal:
                model.train(model.iteration + 100)
            needed = int((model.get_inbag_risk() <= goal).argmax())
            held_out = model.get_logger_data().held_out[needed - 1]
            cells = f"{loss} | {optimizer.__name__} | {needed} | {held_out:.4f}"
            print(f"| {cells} | {timed(make, needed)} |", flush=True)


def main() -> None:
    build = runpy.run_path(str(Path(__file__).parents[1] / "examples/plugins/plugins.py"))["build"]
    print(f"{ROWS:,} rows, {ITERATIONS} iterations, ten base-learners unless a row says otherwise")
    with tempfile.TemporaryDirectory() as folder:
        library = build(Path(folder))
        for title, rows in (("Loss", losses(library)), ("Base-learner", learners(library))):
            header(title)
            for name, make in rows:
                print(f"| {name} | {timed(make, ITERATIONS)} |", flush=True)
    optimizers()


if __name__ == "__main__":
    main()
