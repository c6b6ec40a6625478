"""Protects a call that runs later, in a Dask graph or a backward pass, from changed arguments."""

import copy

import numpy as np

from .call import Call

_CHANGEABLE = (np.ndarray, list, tuple)


def with_own_parameters(call: Call) -> Call:
    """Copy small mutable arguments such as `coeff`. Data is not copied; options are immutable."""
    for name, value in call.operands.items():
        if isinstance(value, _CHANGEABLE) and call.is_parameter(name):
            call = call.with_operands({name: copy.deepcopy(value)})
    return call
