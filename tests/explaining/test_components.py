"""Effect decomposition, and selection without bias."""

import numpy as np
import pandas as pd
import pytest

import cwboost as cw


def test_the_report_names_the_parts_that_each_feature_needs(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(-1, 1, (2000, 4)), columns=["line", "bowl", "both", "noise"])
    data["group"] = rng.choice(list("uvw"), 2000)
    data["y"] = data.eval("line + 2 * bowl**2 + both + 2 * both**2") + (data.group == "u")
    data["y"] += rng.normal(0, 0.5, 2000)
    model = cw.boost_components(data, "y", learning_rate=0.2, iterations=2000, oob_fraction=0.2)
    report = model.get_components()
    assert report.needs.to_dict() == {
        "both": "linear + nonlinear",
        "line": "linear",
        "bowl": "nonlinear",
        "group": "category",
        "noise": "constant",
    }
    assert report.drop(columns="needs").sum().sum() == pytest.approx(1)
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(cw.load(tmp_path / "model.json").get_components(), report)
    assert set(model.train(0).get_components().needs) == {"constant"}
    with pytest.raises(ValueError, match="boost_components"):
        cw.boost_splines(data, "y").get_components()


def first_choices(learners, runs, rows=500):
    """How often each feature is selected first when the target is pure noise."""
    rng = np.random.default_rng(0)
    numbers = {name: rng.random(rows) for name in ("line", "spline")}
    factors = {"binary": rng.integers(0, 2, rows), "fifty": rng.integers(0, 50, rows)}
    data = pd.DataFrame(numbers | {name: pd.Categorical(v) for name, v in factors.items()})
    chosen = []
    for _ in range(runs):
        model = cw.Compboost(data.assign(y=rng.normal(size=rows)), "y")
        for name, learner in learners.items():
            model.add_baselearner(name, "it", learner)
        chosen.append(model.train(1).get_selected_baselearner()[0].removesuffix("_it"))
    return pd.Series(chosen).value_counts(normalize=True).reindex(learners, fill_value=0)


def equal_learners():
    factor = cw.BaselearnerCategorical(df=2, intercept=True)
    spline = cw.BaselearnerPSpline(df=1, centered=True)
    return {"binary": factor, "fifty": factor, "line": cw.BaselearnerPolynomial(), "spline": spline}


def unequal_learners():
    factor = cw.BaselearnerCategorical(df=None)
    return equal_learners() | {"binary": factor, "fifty": factor, "spline": cw.BaselearnerPSpline()}


def test_equal_df_are_first_chosen_about_equally_often():
    assert first_choices(equal_learners(), 400).between(0.17, 0.33).all()


def test_unequal_df_favour_the_most_flexible():
    assert first_choices(unequal_learners(), 50)["fifty"] > 0.95


def test_what_a_gap_tells_is_no_line():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.random((800, 2)), columns=["gaps", "both"])
    y = 2 * (absent := rng.random((800, 2)) < 0.2).sum(axis=1) + 3 * data.both.mask(
        absent[:, 1], 0.5
    )
    data = data.mask(absent).assign(y=y + rng.normal(0, 0.1, 800))
    needs = cw.boost_components(data, "y", learning_rate=0.3, iterations=200).get_components().needs
    assert needs.to_dict() == {"both": "linear + missing", "gaps": "missing"}
