import importlib.util

import pytest
from threadpoolctl import threadpool_limits

from tests.support import unavailable


@pytest.fixture
def needs():
    """Skip without a package of benchmarks/paper/requirements.txt, or fail if all are required."""

    def check(*packages):
        for package in packages:
            if importlib.util.find_spec(package) is None:
                unavailable(
                    f"{package} is missing: pip install -r benchmarks/paper/requirements.txt"
                )

    return check


@pytest.fixture(autouse=True, scope="module")
def one_native_thread():
    with threadpool_limits(1):
        yield
