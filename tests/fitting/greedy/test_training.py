"""Steps, loggers and stopping."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cwboost as cw


def simulate(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.random((rows, 6)), columns=list("abcdef"))
    return data.assign(y=np.sin(6 * data.a) + data.b + rng.normal(0, 0.5, rows))


def splines(data, **options):
    return cw.boost_splines(data, "y", iterations=0, **options)


def test_a_fixed_step_that_diverges_says_so_and_the_default_does_not_diverge():
    data = simulate()
    data["y"] = np.random.default_rng(0).poisson(200 * np.exp(data.a))
    with pytest.raises(ValueError, match="diverged"):
        cw.boost_splines(data, "y", "poisson", 0.1, 100, step="fixed")
    assert (np.diff(cw.boost_splines(data, "y", "poisson", 0.1, 100).get_inbag_risk()) < 0).all()


@pytest.mark.parametrize("rows", [100, 3000])
def test_a_line_search_at_rate_one_leaves_no_slope(rows):
    data = simulate(rows)
    model = cw.boost_splines(data, "y", learning_rate=1, iterations=1, df=3, step="line_search")
    moved = model.predict() - model.intercept
    assert moved @ (data.y - model.predict()) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("loss", "means"), [("binomial", (0.01, 0.5)), ("poisson", (0.01, 100))])
def test_the_automatic_step_has_no_cliff(loss, means):
    def progress(mean):
        """The share of a slope that one iteration reaches, on rows of expected values."""
        rates = np.array([mean, 1.01 * mean])
        data = pd.DataFrame({"x": [0, 1], "y": rates, "w": 1})
        if loss == "binomial":
            data = pd.DataFrame({"x": [0, 1] * 2, "y": [1, 1, 0, 0], "w": [*rates, *1 - rates]})
        short, long = (
            cw.boost_linear(data, "y", loss, 0.05, m, weights="w").predict() for m in (1, 2000)
        )
        return np.ptp(short) / np.ptp(long)

    means = np.geomspace(*means, 45)
    shares = np.array([progress(mean) for mean in means])
    assert shares.min() > 0.009
    assert shares.max() < 0.16
    assert np.abs(np.diff(np.log(shares)) / np.diff(np.log(means))).max() < 3


@pytest.mark.parametrize(("loss", "own"), [("poisson", "absolute"), ("binomial", "quadratic")])
def test_a_loggers_own_loss_judges_the_predicted_means(loss, own):
    train, test = (d.assign(y=d.y > 0.5, w=1 + d.c) for d in (simulate(), simulate(seed=1)))
    model = splines(train, loss=loss, weights="w")
    model.add_logger("own", cw.LoggerOobRisk(test, own))
    errors = np.abs(test.y - model.train(30).predict(test, "response"))
    expected = np.average(errors if own == "absolute" else errors**2 / 2, weights=test.w)
    assert model.get_logger_data().own.iloc[-1] == pytest.approx(expected)


def test_a_logger_whose_loss_cannot_take_the_predictions_is_refused():
    data = simulate().assign(y=lambda d: np.exp(d.y))
    with pytest.raises(ValueError, match="links differ"):
        splines(data).add_logger("deviance", cw.LoggerOobRisk(data, "poisson"))


def test_a_metric_gets_the_weights_or_is_said_to_lack_them():
    data = simulate().assign(y=lambda d: d.y > 0.5, w=lambda d: 1 + 9 * d.c)
    model = splines(data, weights="w")
    model.add_logger("auc", cw.LoggerOobRisk(data, roc_auc_score))
    model.add_logger("plain", cw.LoggerOobRisk(data, lambda y, f: f.mean()))
    with pytest.warns(cw.DataWarning, match="ignores the weights"):
        logged = model.train(3).get_logger_data().auc.iloc[-1]
    assert logged == pytest.approx(roc_auc_score(data.y, model.predict(), sample_weight=data.w))


def test_a_logger_that_has_stopped_training_says_so_when_asked_for_more():
    model = splines(simulate())
    model.add_logger("limit", cw.LoggerIteration(10))
    with pytest.warns(cw.DataWarning, match="ended training at iteration 10"):
        model.train(50).train(50)
    assert model.train(50, stop="never").iteration == 50


def test_the_out_of_bag_log_is_the_risk_of_the_rewound_model():
    test = simulate(seed=1)
    model = splines(simulate())
    model.add_logger("oob", cw.LoggerOobRisk(test))
    model.add_logger("inbag", cw.LoggerInbagRisk())
    log = model.train(60).get_logger_data().set_index("_iterations")
    np.testing.assert_array_equal(log.inbag, model.get_inbag_risk()[1:])
    for iteration in (1, 25, 60):
        errors = test.y - model.train(iteration).predict(test)
        assert log.oob[iteration] == pytest.approx(np.mean(errors**2) / 2, rel=1e-12)


def test_any_metric_can_be_logged_and_stop_training():
    train, test = (d.assign(y=d.y > 0.5) for d in (simulate(), simulate(seed=1)))
    model = splines(train, learning_rate=0.5)
    logger = cw.LoggerOobRisk(test, roc_auc_score, stop=True, patience=3, greater_is_better=True)
    model.add_logger("auc", logger)
    auc = model.train(2000).get_logger_data().auc.to_numpy()
    assert 3 < model.iteration < 2000
    assert (np.diff(auc[-4:]) <= 0).all()
    assert auc[-1] == pytest.approx(roc_auc_score(test.y, model.predict(test)))


@pytest.mark.parametrize(("stop", "expected"), [("any", 10), ("all", 30)])
def test_any_or_all_stoppers_end_training(stop, expected):
    model = splines(simulate())
    model.add_logger("early", cw.LoggerIteration(10))
    model.add_logger("late", cw.LoggerIteration(30))
    model.add_logger("seconds", cw.LoggerTime())
    assert model.train(100, stop=stop).iteration == expected


def test_the_training_risk_and_the_clock_can_stop_training():
    model = splines(simulate())
    model.add_logger("risk", cw.LoggerInbagRisk(stop=True, eps=0.01, patience=2))
    risk = model.train(500).get_inbag_risk()
    gains = -np.diff(risk) / risk[:-1]
    assert gains[-3] > 0.01 >= gains[-2:].max()

    model = splines(simulate())
    model.add_logger("clock", cw.LoggerTime("microseconds", max_time=2000))
    clock = np.append(0, model.train(10**7).get_logger_data().clock)
    assert clock[-2] < 2000 <= clock[-1]


def test_oob_fraction_returns_to_the_best_iteration():
    model = cw.boost_splines(simulate(), "y", iterations=5000, oob_fraction=0.3)
    best = model.iteration
    log = model.train(best + 10).get_logger_data()
    assert log._iterations[log.oob_risk.idxmin()] == best


def test_trace_prints_the_first_iteration_and_every_kth(capsys):
    model = splines(simulate())
    model.add_logger("oob", cw.LoggerOobRisk(simulate(seed=1)))
    model.train(25, trace=10)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == ["1/25", "10/25", "20/25"]
    assert f"risk = {model.get_inbag_risk()[10]:.6g}  oob = " in lines[1]


def test_terms_coefficients_and_importance_add_up():
    data = simulate().assign(a=lambda d: 1000 + 50 * d.a)
    model = cw.boost_linear(data, "y", iterations=200)
    np.testing.assert_allclose(model.predict_terms(data).sum(axis=1), model.predict(data))
    lines = [c[0] + c[1] * data[name[0]] for name, c in model.get_coef().items()]
    np.testing.assert_allclose(model.intercept + sum(lines), model.predict(data), atol=1e-10)
    risk = model.get_inbag_risk()
    assert model.get_feature_importance().sum() == pytest.approx(risk[0] - risk[-1])


def test_a_target_of_digits_as_text_is_not_taken_for_classes():
    data = simulate().assign(y=lambda d: (10 * d.a).astype(int).astype(str))
    with pytest.raises(ValueError, match="'y' is text of digits"):
        cw.boost_splines(data, "y")
    assert cw.boost_splines(data, "y", "multinomial", iterations=2).predict().shape == (300, 10)


def test_a_rewound_model_has_its_own_baseline_and_reading_it_changes_nothing():
    data = simulate().assign(y=lambda d: np.exp(d.y), event=lambda d: d.c < 0.8)
    short, long = (cw.boost_linear(data, ("y", "event"), "cox", iterations=m) for m in (5, 20))
    before = long.train(5).snapshot
    curves = [model.predict_survival(data[:3], [1, 2]) for model in (short, long)]
    np.testing.assert_array_equal(*curves)
    assert long.snapshot is before
