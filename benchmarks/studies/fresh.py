"""Time a large result three ways: on new pages, on a freed result's pages, and into `out`."""

from statistics import median

import numpy as np

from ascend_ops import _ascend_ops
from ascend_ops._runtime import settings

from ..harness import ours
from ..harness.results import duration
from ..harness.rows import Call, Case
from ..harness.timing import Contender, take_turns
from ..report import tables
from ..suites.targets import LARGE, ONE_OF_EACH


def _seconds(*contenders: Contender) -> list[float]:
    take_turns([*contenders], 25)
    return [median(each.samples) for each in contenders]


def _row(case: Case) -> list[str]:
    call = case.build("float32", LARGE)
    fresh = ours.bind(case.operator, call)
    out = fresh()
    if np.size(out) < LARGE:
        return []
    into_out = ours.bind(case.operator, Call(*call.args, **call.options, out=out))
    _ascend_ops.set_kept_bytes(0)
    [first] = _seconds(Contender("first", "", fresh, "first"))
    _ascend_ops.set_kept_bytes(settings.most_kept_bytes())
    later, given = _seconds(
        Contender("later", "", fresh, "later"), Contender("out", "", into_out, "out")
    )
    return [case.name, *map(duration, (first, later, given)), f"{later / given:.2f}x"]


if __name__ == "__main__":
    header = ["case", "first call", "later calls", "with `out`", "later over `out`"]
    print(tables.table(header, filter(None, map(_row, ONE_OF_EACH))))
