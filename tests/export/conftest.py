import os

import pytest

from support.engines import ENGINES, find_initdb, started


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    if request.param == "postgres" and find_initdb() is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("PostgreSQL is not installed")
    with started(request.param) as running:
        yield running
