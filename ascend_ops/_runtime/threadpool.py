"""Lets threadpoolctl list and limit the pool."""

import threadpoolctl

from . import threads


class _Reading(int):
    """A thread count that remembers whether it was chosen or automatic.

    threadpoolctl ends a limit by handing a controller the count that it read before. As a plain
    number, that could not be told from a new limit.
    """

    controller: "PoolController"
    chosen: int | None

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


class PoolController(threadpoolctl.LibController):  # type: ignore[misc]
    """threadpoolctl finds the extension by its file name and two functions that it exports."""

    user_api = "ascend_ops"
    internal_api = "ascend_ops"
    filename_prefixes = ("_ascend_ops",)
    check_symbols = ("ascend_ops_get_num_threads", "ascend_ops_set_num_threads")
    package_version: str

    def get_num_threads(self) -> int:
        reading = _Reading(threads.current())
        reading.controller, reading.chosen = self, threads.chosen
        return reading

    def set_num_threads(self, num_threads: int) -> None:
        if isinstance(num_threads, _Reading) and num_threads.controller is self:
            threads.restore(num_threads.chosen)
        else:
            threads.choose(max(int(num_threads), 1))

    def get_version(self) -> str:
        return self.package_version
