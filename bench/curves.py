"""How close the estimators' curves come to a known truth, beside mgcv's REML fit.

python bench/curves.py                # needs Rscript with mgcv on the path
python bench/curves.py --seed 0       # the seed on which the defaults were chosen
"""

import argparse
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import cwboost as cw

#: Functions on [0, 1], with the turns that each really has.
TRUTHS = {
    "wave": (lambda u: 0.8 * np.sin(2 * np.pi * u), 2),
    "hump": (lambda u: 1.6 * np.exp(-(((u - 0.45) / 0.25) ** 2)), 1),
    "elbow": (lambda u: 0.4 * u + 2.6 * np.maximum(u - 0.55, 0), 0),
    "line": (lambda u: 1.4 * u, 0),
    "step": (lambda u: 0.9 * (u > 0.4), 0),
    "weak": (lambda u: 0.4 * np.sin(np.pi * u), 1),
    "noise1": (np.zeros_like, 0),
    "noise2": (np.zeros_like, 0),
    "noise3": (np.zeros_like, 0),
}
NOISE = [name for name in TRUTHS if name.startswith("noise")]
FAMILIES, SIZES = ("gaussian", "poisson", "binomial"), (300, 1000, 3000, 30_000)
CORRELATION = 0.5
GRID = pd.DataFrame(dict.fromkeys(TRUTHS, np.linspace(0.01, 0.99, 197)))

MGCV = """
suppressMessages(library(mgcv))
grid <- read.csv("grid.csv")
smooths <- sprintf("s(%s, k = 20, bs = 'cr')", names(grid))
for (file in list.files(pattern = "^table")) {
  family <- strsplit(file, "-")[[1]][2]
  fit <- gam(reformulate(smooths, "y"), family, read.csv(file), method = "REML")
  write.csv(predict(fit, grid, type = "terms"), paste0("mgcv-", file), row.names = FALSE)
}
"""


def simulate(
    family: str, rows: int, seed: int, pairs: bool = False
) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng([seed, rows, FAMILIES.index(family)])
    common, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, len(TRUTHS)))
    X = pd.DataFrame(
        ndtr(np.sqrt(CORRELATION) * common + np.sqrt(1 - CORRELATION) * own), columns=list(TRUTHS)
    )
    score = sum(truth(X[name].to_numpy()) for name, (truth, _) in TRUTHS.items())
    if pairs:
        score += 6 * (X.wave - 0.5) * (X.line - 0.5) + 0.7 * np.sin(2 * np.pi * X.hump) * np.sign(
            X.step - 0.4
        )
    score = np.asarray(score - np.mean(score))
    if family == "gaussian":
        return X, score + rng.normal(size=rows)
    return X, rng.poisson(np.exp(score)) if family == "poisson" else 1 * (
        rng.random(rows) < expit(score)
    )


def fit(family: str, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """The default estimator's effects on the grid."""
    loss = "poisson" if family == "poisson" else "quadratic"
    estimator = cw.CWBoostClassifier() if family == "binomial" else cw.CWBoostRegressor(loss)
    return estimator.fit(X, y).model_.predict_terms(GRID)


def judge(curves: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each curve's mean squared error once centred, and its turns beyond those of the truth."""
    errors, turns = {}, {}
    for name, (truth, true_turns) in TRUTHS.items():
        curve = curves[name].to_numpy() if name in curves else np.zeros(len(GRID))
        errors[name] = np.var(curve - truth(GRID[name].to_numpy()))
        slopes = np.diff(curve)
        signs = np.sign(slopes[np.abs(slopes) > 1e-9])
        turns[name] = max(np.count_nonzero(np.diff(signs)) - true_turns, 0)
    return pd.Series(errors), pd.Series(turns)


def mgcv_curves(cases: list[tuple[str, int, int]], folder: Path) -> list[pd.DataFrame]:
    """Those that the folder has already are not fitted again."""
    files = ["table-{}-{}-{}.csv".format(*case) for case in cases]
    GRID.to_csv(folder / "grid.csv", index=False)
    for case, file in zip(cases, files, strict=True):
        if not (folder / f"mgcv-{file}").exists():
            X, y = simulate(*case)
            X.assign(y=y).to_csv(folder / file, index=False)
    if any(folder.glob("table*")):
        subprocess.run(["Rscript", "-"], input=MGCV, text=True, cwd=folder, check=True)
    for file in folder.glob("table*"):
        file.unlink()
    return [pd.read_csv(folder / f"mgcv-{file}").set_axis(list(TRUTHS), axis=1) for file in files]


def cases_of(seed: int, repeats: int) -> list[tuple[str, int, int]]:
    return [
        (family, rows, seed + k)
        for family, rows in product(FAMILIES, SIZES)
        for k in range(repeats if rows < 10_000 else max(repeats // 4, 1))
    ]


def measure(
    cases: list[tuple[str, int, int]], peers: list[pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each table; and a row for each curve of each table."""
    tables, curves = [], []
    for case, peer in zip(cases, peers, strict=True):
        ours = fit(case[0], *simulate(*case))
        (errors, turns), (peer_errors, peer_turns) = judge(ours), judge(peer)
        row = {
            "family": case[0],
            "rows": case[1],
            "error": np.sqrt(errors.sum() / peer_errors.sum()),
            "error without the step": np.sqrt(
                errors.drop("step").sum() / peer_errors.drop("step").sum()
            ),
            "false turns": turns.mean(),
            "mgcv's": peer_turns.mean(),
            "noise left out": np.mean([name not in ours for name in NOISE]),
            "any pair": any(":" in name for name in ours),
        }
        if case[1] >= 3000:
            kept = [
                set(name.split(":"))
                for name in fit(case[0], *simulate(*case, pairs=True))
                if ":" in name
            ]
            row |= {
                "kept for two": len(kept),
                "both found": {"wave", "line"} in kept and {"hump", "step"} in kept,
            }
        tables.append(row)
        curves.append(
            pd.DataFrame(
                {
                    "error": np.sqrt(errors / peer_errors.mean()),
                    "mgcv's error": np.sqrt(peer_errors / peer_errors.mean()),
                    "false turns": turns,
                }
            )
        )
    return pd.DataFrame(tables), pd.concat(curves)


def report(tables: pd.DataFrame, curves: pd.DataFrame) -> None:
    figures = tables.drop(columns=["family", "rows"]).astype(float)
    summary = pd.concat([figures.groupby(tables[by]).mean() for by in ("family", "rows")])
    summary.loc["all"] = figures.groupby([tables.family, tables.rows]).mean().mean()
    for table in (summary, curves.groupby(level=0, sort=False).mean().T):
        print(table.to_string(float_format="{:.2f}".format, na_rep=""), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--cache", type=Path, help="a folder that keeps mgcv's curves")
    arguments = parser.parse_args()
    cases = cases_of(arguments.seed, arguments.repeats)
    with tempfile.TemporaryDirectory() as folder:
        report(*measure(cases, mgcv_curves(cases, arguments.cache or Path(folder))))


if __name__ == "__main__":
    main()
