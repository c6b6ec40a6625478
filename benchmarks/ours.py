"""`ascend_ops` as a contender, in the form of the modules in `peers`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ascend_ops

from .binding import bound
from .rows import Array, Call


def _logits_gradient(logits: Array, target_logits: Array) -> Callable[[], Any]:
    from .peers.pytorch import gradient  # PyTorch takes seconds to import

    return gradient(ascend_ops.kl_div_with_logits, logits, target_logits)


def bind(operator: str, call: Call) -> Callable[[], Any]:
    if operator == "logits_gradient":
        return _logits_gradient(*call.args)
    return bound(getattr(ascend_ops, operator), *call.args, **call.options)


@contextmanager
def one_thread() -> Iterator[None]:
    threads = ascend_ops.get_num_threads()
    ascend_ops.set_num_threads(1)
    try:
        yield
    finally:
        ascend_ops.set_num_threads(threads)
