"""Runs `ascend-ops` as a user would."""

import os
import sys
import time


def time_command(*arguments: object) -> tuple[float, int]:
    """Return the seconds and the peak resident bytes of a command, from start-up to exit."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "ascend_ops", *map(str, arguments)]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0
    )
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024
