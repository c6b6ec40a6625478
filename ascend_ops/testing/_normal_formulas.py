"""The allowances for the normal distribution's functions, except `ndtri`'s value.

Usual kernels round x / sqrt(2) or x^2, and a tail magnifies that error x^2 times. They also compute
the lower tail as (1 + erf) / 2, and `log_ndtr`'s upper tail as log(ndtr). Each of these has an
absolute error of a few u, the unit roundoff.
"""

import numpy as np

from .._normal import ndtri_exp
from ._floats import Array
from ._formula import Formula, Sample, specials_of


def _relative(s: Sample, roundings: Array) -> Array:
    return np.asarray(roundings * s.u * np.abs(s.exact) + s.flushed(s.upstream))


def _ndtr_error(s: Sample) -> Array:
    return _relative(s, 12 + 4 * np.minimum(s.inputs[0], 0) ** 2) + 2 * s.u


def _log_ndtr_error(s: Sample) -> Array:
    return _relative(s, np.array(16)) + 4 * s.u


def _ndtri_exp_error(s: Sample) -> Array:
    # Where the result is near 0, the rounding of exp(log_p) outweighs any relative error.
    return _relative(s, np.array(16)) + 8 * s.u


def _slope_error(s: Sample, x: Array, magnification: int) -> Array:
    """The slope is an exponential of x^2 / 2, so its relative error grows with x^2."""
    return _relative(s, 16 + magnification * x**2) + s.tiny * np.abs(s.upstream)


def _log_ndtr_gradient_plain(s: Sample) -> list[Array]:
    # PyTorch subtracts x^2 / 2 from the result, which gives NaN once that overflows.
    return [s.upstream * (s.inputs[0] ** 2 - s.inputs[0] ** 2)]


def _ndtri_gradient_error(s: Sample) -> Array:
    # The slope is exp(x^2 / 2), which magnifies the error of x by x^2.
    square = 2 * np.log(np.maximum(np.abs(s.exact / s.upstream), 1))
    rounding: Array = (8 + 20 * square) * s.u * np.abs(s.exact)
    return rounding + s.flushed(s.upstream)


def _ndtri_gradient_plain(s: Sample) -> list[Array]:
    p = s.inputs[0]
    # The slope is near 1 / p at the ends, and PyTorch multiplies it by an upstream 0 too.
    return [s.upstream * np.where((p >= 0) & (p <= 1), 1 / (p * (1 - p)), np.nan)]


# By operator, and the argument whose gradient it is.
FORMULAS = {
    ("ndtri", "p"): Formula(_ndtri_gradient_error, specials_of(_ndtri_gradient_plain)),
    ("ndtr", None): Formula(_ndtr_error),
    ("ndtr", "x"): Formula(lambda s: _slope_error(s, s.inputs[0], 4)),
    ("log_ndtr", None): Formula(_log_ndtr_error),
    ("log_ndtr", "x"): Formula(
        lambda s: _slope_error(s, s.inputs[0], 8), specials_of(_log_ndtr_gradient_plain)
    ),
    ("ndtri_exp", None): Formula(_ndtri_exp_error),
    ("ndtri_exp", "log_p"): Formula(lambda s: _slope_error(s, ndtri_exp(s.inputs[0]), 20)),
}
