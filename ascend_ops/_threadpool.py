"""Lets threadpoolctl list and limit the pool."""

import threadpoolctl

from ascend_ops import _threads


class PoolController(threadpoolctl.LibController):  # type: ignore[misc]
    """threadpoolctl finds the extension by its file name and two functions that it exports."""

    user_api = "ascend_ops"
    internal_api = "ascend_ops"
    filename_prefixes = ("_ascend_ops",)
    check_symbols = ("ascend_ops_get_num_threads", "ascend_ops_set_num_threads")

    def get_num_threads(self) -> int:
        return _threads.current()

    def set_num_threads(self, num_threads: int) -> None:
        _threads.limit(num_threads)

    def get_version(self) -> str:
        from . import __version__  # Not yet defined when this module is imported.

        return __version__


def register() -> None:
    """Make the pool known to threadpoolctl."""
    threadpoolctl.register(PoolController)
