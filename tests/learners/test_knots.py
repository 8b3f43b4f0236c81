"""Where knots go, and how rows are found between them."""

import numpy as np
import pytest

from cwboost import _core

LINE = _core.AxisShape(_core.AxisKind.spline, degree=1)


def knots(x, rule, inner=30):
    (margin,) = _core.fit_margins([[x]], [LINE], _core.KnotRule[rule], inner, np.empty(0), 1)
    return np.array(margin.axis.shape.breaks)


@pytest.mark.parametrize("rule", ["auto", "quantile", "observed"])
@pytest.mark.parametrize("distinct", [2, 25, 200, 3000])
def test_the_last_bits_of_tied_values_move_no_knot(rule, distinct):
    rng = np.random.default_rng(distinct)
    x = rng.choice(np.exp(2 * rng.normal(size=distinct)) - 1, 9000)
    noisy = x * (1 + 1e-15 * rng.normal(size=len(x)))
    np.testing.assert_allclose(knots(noisy, rule), knots(x, rule), rtol=1e-10)


@pytest.mark.parametrize("values", [1e15 + np.arange(9), 10.0 ** np.arange(-40, 41, 10)])
def test_values_stay_apart_at_a_far_origin_and_beside_far_larger_ones(values):
    np.testing.assert_array_equal(knots(np.tile(values, 20), "observed"), values)


@pytest.mark.parametrize("skew", [0.01, 1, 12])
@pytest.mark.parametrize("count", [2, 3, 200])
def test_a_broken_line_interpolates_between_uneven_knots(skew, count):
    rng = np.random.default_rng(count)
    breaks = np.sort(np.exp(skew * rng.normal(size=count)))
    axis = _core.Axis(_core.AxisShape(_core.AxisKind.spline, degree=1, breaks=list(breaks)))
    beside = [np.nextafter(breaks, end) for end in (0, np.inf)]
    x = np.concatenate([breaks, *beside, np.exp(1.5 * skew * rng.normal(size=600))])
    heights = rng.normal(size=count)
    np.testing.assert_allclose(axis.evaluate(x) @ heights, np.interp(x, breaks, heights), atol=1e-9)
