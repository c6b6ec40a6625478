"""Fast CPU kernels with stated error bounds for losses, the normal distribution and more.

An independent implementation of four operators of Huawei's CANN library, for NumPy arrays in
bfloat16, float16, float32 and float64. Results have the same bits on every CPU.
"""

import typing as _typing
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec

if _find_spec("ascend_ops._ascend_ops") is None:
    raise ImportError(
        f"ascend_ops was found in {__path__[0]}, where its C extension is not built. In a source "
        "checkout that folder hides any installed copy: run Python from another folder, or build "
        "in place with `pip install -e .`"
    )

from . import _adapters
from ._backward import backward
from ._comparison import LogitsComparison, compare_logits
from ._core.enums import EltwiseMode, Reduction
from ._logits import (
    cross_entropy_with_logits,
    entropy_with_logits,
    js_div_with_logits,
    kl_div_with_logits,
    sparse_kl_div_with_logits,
)
from ._normal import log_ndtr, ndtr, ndtri, ndtri_exp
from ._operators import eltwise, kl_div, one_hot
from ._runtime import settings as _settings
from ._runtime.settings import get_include, get_num_threads, runtime_info, set_num_threads

__version__ = "0.2.0"

__all__ = [
    "EltwiseMode",
    "LogitsComparison",
    "Reduction",
    "__version__",
    "backward",
    "bfloat16",
    "compare_logits",
    "cross_entropy_with_logits",
    "eltwise",
    "entropy_with_logits",
    "get_include",
    "get_num_threads",
    "js_div_with_logits",
    "kl_div",
    "kl_div_with_logits",
    "log_ndtr",
    "ndtr",
    "ndtri",
    "ndtri_exp",
    "one_hot",
    "runtime_info",
    "set_num_threads",
    "sparse_kl_div_with_logits",
    "testing",
]

# Importing ml_dtypes takes longer than the whole package, so the two names that need it are loaded
# on first use.
if _typing.TYPE_CHECKING:
    from ml_dtypes import bfloat16

    from . import testing
else:

    def __getattr__(name: str) -> object:
        if name == "bfloat16":
            return _import_module("ml_dtypes").bfloat16
        if name == "testing":
            return _import_module("ascend_ops.testing")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


_settings.configure(__version__)
_adapters.install()
