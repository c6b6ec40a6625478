"""The errors of the normal distribution's functions.

Kernels take these from a math library, so each error is given as a number of roundings. Usual
kernels round x / sqrt(2) or x^2, and in a tail that error is magnified x^2 times.
"""

import numpy as np

from .._normal import ndtri_exp
from ._floats import Array, unit_roundoff
from ._formula import Formula, Sample
from ._inexact import Inexact

_LOG_OF_NDTR_UP_TO = 5  # JAX takes log_ndtr as log(ndtr) up to here, which has an absolute error.
_WORST_RELATIVE_ERROR = 0.1


def _within(s: Sample, relative: Array | int, absolute: Array | int = 0) -> Inexact:
    """Return the exact terms with errors that are given in roundings."""
    u, result = unit_roundoff(s.precision), s.given(s.exact)
    error = np.minimum(relative * u, _WORST_RELATIVE_ERROR) * result.size
    return result.off_by(error + absolute * u)


def _ndtr(s: Sample) -> Inexact:
    return _within(s, 16 + 4 * np.minimum(s.inputs[0], 0) ** 2)


def _log_ndtr(s: Sample) -> Inexact:
    x = s.inputs[0]
    return _within(s, 16 + 4 * np.maximum(x, 0) ** 2, 4 * (x <= _LOG_OF_NDTR_UP_TO))


def _gradient(s: Sample, x: Array, magnification: int) -> Inexact:
    """The slope is an exponential of x^2 / 2, so its relative error grows with x^2."""
    upstream, slope = s.given(s.upstream), s.given(s.exact / s.upstream)
    underflow = slope.flushed().bound() * upstream.size + upstream.flushed().bound() * slope.size
    return _within(s, 16 + magnification * x**2).off_by(underflow)


def _ndtri_gradient(s: Sample) -> Inexact:
    return _gradient(s, np.sqrt(2 * np.log(np.maximum(np.abs(s.exact / s.upstream), 1))), 20)


# By operator, and the argument whose gradient it is.
FORMULAS: dict[tuple[str, str | None], Formula] = {
    # Cephes' ndtri, which PyTorch, JAX and CANN all follow, is off by up to 8 roundings.
    ("ndtri", None): lambda s: s.given(s.exact).rounded(12),
    ("ndtri", "p"): _ndtri_gradient,
    ("ndtr", None): _ndtr,
    ("ndtr", "x"): lambda s: _gradient(s, s.inputs[0], 4),
    ("log_ndtr", None): _log_ndtr,
    ("log_ndtr", "x"): lambda s: _gradient(s, s.inputs[0], 8),
    # Where the result is near 0, the rounding of exp(log_p) outweighs any relative error.
    ("ndtri_exp", None): lambda s: _within(s, 16, 8),
    ("ndtri_exp", "log_p"): lambda s: _gradient(s, ndtri_exp(s.inputs[0]), 20),
}
