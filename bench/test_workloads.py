"""The six workloads under pytest-benchmark: `pytest bench`."""

import pytest

import peers
from cwboost import boost_splines
from workloads import WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_boost_splines(benchmark, name):
    workload = WORKLOADS[name]
    data = workload.simulate()
    model = benchmark(boost_splines, data, "y", **workload.options)
    benchmark.extra_info.update(peers.seconds().loc[name].dropna())
    # mboost's quadratic loss has no factor of one half.
    scale = 2 if workload.loss == "quadratic" else 1
    expected = peers.stored()["mboost"][name]["risk"]
    assert scale * model.get_inbag_risk()[-1] == pytest.approx(expected, rel=1e-5)
