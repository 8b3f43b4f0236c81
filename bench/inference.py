"""How often intervals cover and tests reject, how wide bands are beside mgcv's, and the time.

    python bench/inference.py [bands] [pairs] [tests] [treatment] [time] [hazards] [--data FOLDER]

The method's constants were chosen with `--truths design`. The default truths had no part in that.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats
from threadpoolctl import threadpool_limits

import cwboost as cw

#: Three strong effects and a weak one. Two more features have none.
TRUTHS = {
    "design": [
        lambda x: np.sin(2 * np.pi * x),
        lambda x: 2 * x,
        lambda x: 1.5 * np.exp(-30 * (x - 0.4) ** 2),
        lambda x: 0.2 * np.cos(2 * np.pi * x),
    ],
    "report": [
        lambda x: 0.9 * np.tanh(6 * (x - 0.6)),
        lambda x: 0.8 * np.log(x + 0.1),
        lambda x: 2.2 * x * np.cos(7 * x) / (1 + x),
        lambda x: 0.18 * np.sin(5 * x + 1),
    ],
}
STRENGTHS = ["strong"] * 3 + ["weak"] + ["null"] * 2
LEVELS = pd.Series([0, 0.4, -0.3, 0.1, 0.6], list("abcde"))
SHARES = [0.4, 0.25, 0.2, 0.11, 0.04]
#: By scenario: the loss, mgcv's family and the rows.
SCENARIOS = {
    "normal": ("quadratic", "gaussian", 400),
    "unequal": ("quadratic", "gaussian", 400),
    "poisson": ("poisson", "poisson", 500),
    "binomial": ("binomial", "binomial", 1000),
    "overdispersed": ("poisson", "quasipoisson", 600),
    "grouped": ("quadratic", "gaussian", 480),
    "cox": ("cox", "cox.ph", 500),
}


def simulate(scenario, truths, rng):
    """Features that correlate at 0.5, a factor, and the target with any events or groups."""
    rows = SCENARIOS[scenario][2]
    unit = np.arange(rows) // 12
    own = rng.normal(size=(rows, len(STRENGTHS)))
    if scenario == "grouped":  # one strong effect and one null lie mostly between the groups
        own[:, [1, 4]] = 0.44 * own[:, [1, 4]] + 0.9 * rng.normal(size=(rows, 2))[unit]
    x = special.ndtr((own + rng.normal(size=(rows, 1))) / np.sqrt(2))
    data = pd.DataFrame(x).add_prefix("x").assign(kind=rng.choice(LEVELS.index, rows, p=SHARES))
    score = sum(f(column) for f, column in zip(truths, x.T, strict=False))
    score = score + LEVELS[data.kind].to_numpy()
    score -= score.mean()
    noise = rng.normal(size=rows)
    if scenario == "grouped":
        noise += 0.8 * rng.normal(size=rows)[unit]
        data["unit"] = [f"u{one}" for one in unit]
    if scenario == "cox":
        lived, watched = rng.exponential(np.exp(-score)), rng.exponential(3, rows)
        return data.assign(y=np.minimum(lived, watched), event=1 * (lived < watched))
    draws = {
        "unequal": lambda: score + noise * (0.3 + 1.4 * x[:, 0]),
        "poisson": lambda: rng.poisson(np.exp(score)),
        "binomial": lambda: rng.binomial(1, special.expit(score)),
        "overdispersed": lambda: rng.poisson(np.exp(score + 0.5) * rng.gamma(2, 1 / 2, rows)),
    }
    return data.assign(y=draws.get(scenario, lambda: score + noise)())


def infer(scenario, data):
    loss = SCENARIOS[scenario][0]
    if scenario == "cox":
        model = cw.boost_splines(data, ("y", "event"), loss=loss, iterations=1, n_jobs=1)
        return model.inference()
    X, groups = data.filter(regex="^x|kind"), data.get("unit")
    estimator = (cw.CWBoostClassifier if loss == "binomial" else cw.CWBoostRegressor)(
        loss, n_jobs=1
    )
    return estimator.fit(X, data.y, groups=groups).inference(X, data.y, groups=groups)


def mgcv(task, tables, family=""):
    with tempfile.TemporaryDirectory() as folder:
        for j, table in enumerate(tables):
            table.to_csv(Path(folder) / f"{j}.csv", index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), task, folder, family]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return np.loadtxt(lines.splitlines(), ndmin=2)


def holds(found, truth):
    return np.mean((found["lower"] <= truth) & (truth <= found["upper"]))


def bands(options):
    truths = TRUTHS[options.truths]
    curves = [*truths, np.zeros_like, np.zeros_like]
    for scenario in options.scenarios:
        rng = np.random.default_rng([len(options.truths), list(SCENARIOS).index(scenario)])
        tables = [simulate(scenario, truths, rng) for _ in range(options.band_runs)]
        covered, widths, others = [], [], []
        for data in tables:
            found = infer(scenario, data)
            own = [found.interval(f"x{j}", data[f"x{j}"]) for j in range(len(curves))]
            true = [f(data[f"x{j}"].to_numpy()) for j, f in enumerate(curves)]
            covered.append([holds(a, b - b.mean()) for a, b in zip(own, true, strict=True)])
            widths.append([(band.upper - band.lower).mean() for band in own])
            levels = LEVELS.to_numpy() - LEVELS[data.kind].mean()
            contrasts = [
                *(holds(found.contrast("kind", one, "a"), LEVELS[one]) for one in "be"),
                *(
                    holds(found.contrast(f"x{j}", 0.8, 0.3), f(0.8) - f(0.3))
                    for j, f in enumerate(truths)
                ),
            ]
            rejected = (found.summary().p_value[["x4", "x5"]] < 0.05).mean()
            in_levels = holds(found.interval("kind", LEVELS.index), levels)
            others.append([in_levels, np.mean(contrasts), rejected])
        table = pd.DataFrame({"covers": np.mean(covered, axis=0)}, STRENGTHS)
        if count := options.mgcv_runs:
            theirs = mgcv("bands", tables[:count], SCENARIOS[scenario][1])
            table["width"] = np.mean(widths[:count], axis=0) / theirs.mean(axis=0)
        cells = [
            f"{name} {own.covers:.1%}" + (f" ({own.width:.2f}×)" if count else "")
            for name, own in table.groupby(level=0, sort=False).mean().iterrows()
        ]
        text = "levels {:.1%}, contrasts {:.1%}, null rejected {:.1%}".format(*np.mean(others, 0))
        print(f"{scenario}: {', '.join(cells)}, {text}", flush=True)


def tests(options):
    """Each run takes the next scenario. Interactions are off, so one fit serves all of its runs."""
    truths, rng, results = TRUTHS[options.truths], np.random.default_rng(len(options.truths)), []
    fitted = {}
    for run in range(options.runs):
        scenario = options.scenarios[run % len(options.scenarios)]
        data, loss = simulate(scenario, truths, rng), SCENARIOS[scenario][0]
        data["x4"] = data.x4 if run % 2 else rng.permutation(data.x4)
        data["xkind"] = rng.choice(list("pqrs"), len(data))
        X = data.filter(regex="^x|kind")
        if scenario == "cox":
            found = infer(scenario, data)
        else:
            kind = cw.CWBoostClassifier if loss == "binomial" else cw.CWBoostRegressor
            if loss not in fitted:
                fitted[loss] = kind(loss, interactions=0, n_jobs=1).fit(X, data.y)
            found = fitted[loss].inference(X, data.y, groups=data.get("unit"))
        p_values = found.summary().p_value
        levels = LEVELS.to_numpy() - LEVELS[data.kind].mean()
        curve = truths[run % len(truths)]
        results.append(
            {
                "scenario": scenario,
                "null curve rejected": (p_values[["x4", "x5"]] < 0.05).mean(),
                "null factor rejected": p_values["xkind"] < 0.05,
                "levels": holds(found.interval("kind", LEVELS.index), levels),
                "level contrast": holds(found.contrast("kind", "d", "a"), LEVELS["d"]),
                "curve contrast": holds(
                    found.contrast(f"x{run % len(truths)}", 0.8, 0.3), curve(0.8) - curve(0.3)
                ),
            }
        )
    table = pd.DataFrame(results).set_index("scenario").astype(float)
    means = pd.concat([table.groupby(level=0, sort=False).mean(), table.mean().to_frame("all").T])
    print((100 * means).round(1).to_string(), flush=True)


def pairs(options):
    """A pure pair beside main effects, which the fit has to find, and a stated one that is null."""
    rng, results = np.random.default_rng(len(options.truths)), []
    bend = (lambda x: x) if options.truths == "design" else (lambda x: np.sin(2.5 * x))
    truths = TRUTHS[options.truths]
    for _ in range(options.band_runs):
        X = pd.DataFrame(rng.random((1000, 4)), columns=list("abcd"))
        main, pair = truths[0](X.a), 1.5 * bend(2 * X.a - 1) * (2 * X.b - 1)
        y = main + truths[2](X.b) + pair + rng.normal(size=len(X))
        estimator = cw.CWBoostRegressor(n_jobs=1).fit(X, y)
        found = estimator.inference(X, y)
        stated = estimator.set_params(interactions=[("a", "b"), ("c", "d")]).inference(X, y)
        # In these rows the pair has a little of a main effect, which counts as one.
        a, b = (np.polynomial.legendre.legvander(2 * X[name] - 1, 8) for name in "ab")
        own = main + a @ np.linalg.lstsq(np.c_[a, b[:, 1:]], pair)[0][:9]
        results.append(
            [
                holds(found.interval(("a", "b"), X), pair),
                holds(found.interval("a", X.a), main - main.mean()),
                holds(found.interval("a", X.a), own - own.mean()),
                holds(stated.interval(("c", "d"), X), 0),
                stated.summary().p_value["c:d"] < 0.05,
            ]
        )
    text = (
        "pair {:.1%}, main effect {:.1%} (in these rows {:.1%}), null pair {:.1%}, rejected {:.1%}"
    )
    print(text.format(*np.mean(results, axis=0)), flush=True)


def confounded(features, design, rng, rows=250):
    """Ten features move both the treatment and the target, and the effect is 0.5."""
    x = rng.normal(size=(rows, features))
    for j in range(1, features):
        x[:, j] = 0.3 * x[:, j - 1] + np.sqrt(0.91) * x[:, j]
    ties = (np.full(10, 0.3), np.full(10, 0.4))
    ties = ties if design else (np.linspace(0.5, 0.2, 10), np.linspace(0.25, 0.6, 10))
    causes = x[:, :20:2]
    treatment = causes @ ties[0] + rng.normal(size=rows)
    y = 0.5 * treatment + causes @ ties[1] + rng.normal(size=rows)
    oracle = np.column_stack([treatment, np.ones(rows), causes])
    df = rows - oracle.shape[1]
    variance = np.linalg.lstsq(oracle, y)[1][0] / df * np.linalg.inv(oracle.T @ oracle)[0, 0]
    return np.column_stack([treatment, x]), y, 2 * stats.t.ppf(0.975, df) * np.sqrt(variance)


def treatment(options):
    design = options.truths == "design"
    for features in options.features:
        rng, results = np.random.default_rng([features, design]), []
        estimator = cw.CWBoostRegressor(mandatory=[0], interactions=0, n_jobs=1)
        estimator.fit(*confounded(features, design, rng)[:2])
        for _ in range(options.runs):
            X, y, oracle = confounded(features, design, rng)
            found = estimator.inference(X, y).contrast(0, 1, 0)
            results.append([holds(found, 0.5), found.effect, (found.upper - found.lower) / oracle])
        text = "covers {:.1%}, mean {:.3f} for 0.5, width {:.2f}×".format(*np.mean(results, 0))
        print(f"treatment among {features}: {text}", flush=True)


def timing(options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((100_000, 20))).add_prefix("x")
    curves = 3 * TRUTHS[options.truths]
    y = sum(f(X[name]) for f, name in zip(curves, X, strict=False)) + rng.normal(size=len(X))
    estimator = cw.CWBoostRegressor(n_jobs=1).fit(X, y)
    start = time.process_time()
    with threadpool_limits(1):
        estimator.inference(X, y).summary()
    ours = time.process_time() - start
    theirs = mgcv("time", [X.assign(y=y)])[0] if options.mgcv_runs else [np.nan] * 2
    print("100,000 × 20, CPU seconds: {:.2f}, bam {:.2f}, discrete {:.2f}".format(ours, *theirs))


def hazards(options):
    path = options.data / "gbsg2.csv"
    data = pd.read_csv(path)
    found = cw.boost_linear(data, ("time", "cens"), loss="cox", iterations=1).inference()
    print("hazard ratio:", *np.exp(found.contrast("horTh", "yes", "no")).round(4), flush=True)
    fit = f"coxph(Surv(time, cens) ~ ., read.csv('{path}'), ties = 'breslow')"
    script = f"library(survival); cat('coxph:', summary({fit})$conf.int['horThyes', -2], '\\n')"
    subprocess.run(["Rscript", "-e", script], check=True)


PARTS = {
    "bands": bands,
    "tests": tests,
    "pairs": pairs,
    "treatment": treatment,
    "time": timing,
    "hazards": hazards,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--data", type=Path, help="the folder with gbsg2.csv")
    parser.add_argument("--truths", choices=TRUTHS, default="report")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--features", nargs="+", type=int, default=[80, 2000])
    parser.add_argument("--band-runs", type=int, default=100)
    parser.add_argument("--mgcv-runs", type=int, default=10)
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)
