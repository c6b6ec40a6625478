"""Interleaved timing of the contenders in one row."""

import threading
import time
import timeit
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

BATCH_SECONDS = 0.002
"""Quicker calls are warmed up for this long, then timed in a batch of about this length."""

SLOW_SECONDS = 0.02
"""A call this long needs no warm-up, and few samples."""

# An idiom is dropped if it takes more than this multiple of the leader's time: _HOPELESS after one
# sample of at least SLOW_SECONDS, and _BEHIND after two or more samples.
_HOPELESS = 3.0
_BEHIND = 1.5
_LONGEST_PAUSE_SECONDS = 0.3


@dataclass
class Contender:
    """One idiom of one library. It is dropped once far behind the best with the same `race`."""

    library: str
    idiom: str
    run: Callable[[], Any]
    race: str
    conditions: Callable[[], AbstractContextManager[None]] = nullcontext
    samples: list[float] = field(default_factory=list)


def _another_thread_runs() -> bool:
    for task in Path("/proc/self/task").glob("*"):
        with suppress(FileNotFoundError, ProcessLookupError):  # the thread has just ended
            state = (task / "stat").read_text().rpartition(")")[2].split()[0]
            if state == "R" and int(task.name) != threading.get_native_id():
                return True
    return False


def wait_for_spinning_workers() -> None:
    """Pause until the last contender's workers sleep, and so take no core from the next."""
    deadline = time.perf_counter() + _LONGEST_PAUSE_SECONDS
    while _another_thread_runs() and time.perf_counter() < deadline:
        time.sleep(0.001)


def _sample(contender: Contender) -> float:
    timer = timeit.Timer(contender.run)
    with contender.conditions():
        wait_for_spinning_workers()
        first = timer.timeit(1)
        if first > BATCH_SECONDS:
            return first
        # The warm-up wakes the workers, refills the caches, and tells how many calls make a batch.
        calls, warm_at = 0, time.perf_counter() + BATCH_SECONDS
        while time.perf_counter() < warm_at:
            contender.run()
            calls += 1
        calls = max(calls, 1)
        return timer.timeit(calls) / calls


def _in_the_race(contender: Contender, everyone: list[Contender]) -> bool:
    best = min(contender.samples, default=0.0)
    confirmed = len(contender.samples) > 1
    if not confirmed and best < SLOW_SECONDS:
        return True
    rivals = [other for other in everyone if other.race == contender.race and other.samples]
    leader = min(median(rival.samples) for rival in rivals)
    return best <= leader * (_BEHIND if confirmed else _HOPELESS)


def samples_wanted(seconds: float, rounds: int) -> int:
    """Return in how many of the rounds a call of this length is timed. A long call varies less."""
    share = 5 if seconds > 5 * SLOW_SECONDS else 3 if seconds > SLOW_SECONDS else 1
    return max(rounds // share, min(rounds, 3))


def take_turns(contenders: list[Contender], rounds: int) -> None:
    """Fill in each contender's samples, in seconds per call, spread evenly over the rounds."""
    for round_number in range(rounds):
        for contender in contenders:
            wanted = samples_wanted(min(contender.samples, default=0.0), rounds)
            is_due = len(contender.samples) * rounds < wanted * (round_number + 1)
            if is_due and _in_the_race(contender, contenders):
                contender.samples.append(_sample(contender))
