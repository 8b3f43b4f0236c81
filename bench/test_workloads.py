"""The six workloads under pytest-benchmark: `pytest bench`."""

import pytest

from cwboost import boost_splines
from peers import stored
from workloads import WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_boost_splines(benchmark, name):
    workload = WORKLOADS[name]
    data = workload.simulate()
    model = benchmark(boost_splines, data, "y", **workload.options)
    peers = {peer: figures[name] for peer, figures in stored().items()}
    benchmark.extra_info.update({peer: figures["seconds"] for peer, figures in peers.items()})
    # mboost's quadratic loss has no factor of one half.
    scale = 2 if workload.loss == "quadratic" else 1
    assert scale * model.get_inbag_risk()[-1] == pytest.approx(peers["mboost"]["risk"], rel=1e-5)
