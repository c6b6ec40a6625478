"""threadpoolctl lists and limits the pool."""

import sys
import types

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ascend_ops as ao
from ascend_ops._runtime.cpus import usable_cpus
from tests.support.processes import isolated


def test_the_pool_is_listed(threads):
    threads(3)
    (pool,) = [pool for pool in threadpool_info() if pool["user_api"] == "ascend_ops"]
    assert (pool["num_threads"], pool["version"]) == (3, ao.__version__)


@pytest.mark.parametrize(("user_api", "expected"), [(None, 1), ("ascend_ops", 1), ("blas", 3)])
def test_a_limit_applies_and_is_lifted(threads, user_api, expected):
    threads(3)
    with threadpool_limits(1, user_api):
        assert ao.get_num_threads() == expected
        threads(2)
        assert ao.get_num_threads() == 2
    assert ao.get_num_threads() == 3


@isolated
def test_a_limit_equal_to_the_count_holds_and_then_the_count_is_automatic_again():
    pytorch = types.SimpleNamespace(get_num_threads=lambda: 1)
    sys.modules["torch"] = pytorch
    (pool,) = [pool for pool in threadpool_info() if pool["user_api"] == "ascend_ops"]
    for limit in 1, pool["num_threads"]:
        with threadpool_limits(limit, "ascend_ops"):
            pytorch.get_num_threads = lambda: 64
            with threadpool_limits(3), threadpool_limits(2, "blas"):
                assert ao.get_num_threads() == 3
            assert ao.get_num_threads() == 1
        assert ao.get_num_threads() == usable_cpus()
        pytorch.get_num_threads = lambda: 1
        assert ao.get_num_threads() == 1
