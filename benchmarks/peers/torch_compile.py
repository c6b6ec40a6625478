"""PyTorch's first idiom for each operator, under `torch.compile`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..harness.rows import Idioms
from . import pytorch


def _compiled(prepare: Callable[..., Idioms], *args: Any, **options: Any) -> Idioms:
    torch.compiler.reset()  # after a few shapes of one function, it would fall back to eager
    name, eager = next(iter(prepare(*args, **options).items()))

    def whole() -> Any:
        return eager()

    return {name: torch.compile(whole, dynamic=False)}


ndtri = partial(_compiled, pytorch.ndtri)
kl_div = partial(_compiled, pytorch.kl_div)
kl_div_with_logits = partial(_compiled, pytorch.kl_div_with_logits)
eltwise = partial(_compiled, pytorch.eltwise)
one_hot = partial(_compiled, pytorch.one_hot)
