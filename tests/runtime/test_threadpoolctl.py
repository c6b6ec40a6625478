"""threadpoolctl lists and limits the pool."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ascend_ops as ao


def test_the_pool_is_listed(threads):
    threads(3)
    (pool,) = [pool for pool in threadpool_info() if pool["user_api"] == "ascend_ops"]
    assert (pool["num_threads"], pool["version"]) == (3, ao.__version__)


@pytest.mark.parametrize(("user_api", "expected"), [(None, 1), ("ascend_ops", 1), ("blas", 3)])
def test_a_limit_applies_and_is_lifted(threads, user_api, expected):
    threads(3)
    with threadpool_limits(1, user_api):
        assert ao.get_num_threads() == expected
    assert ao.get_num_threads() == 3
