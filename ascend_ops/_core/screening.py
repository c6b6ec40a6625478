"""Finds what `np.asarray` would drop in silence: units, masks, labels. The extension calls this."""

import sys

import numpy as np

from .libraries import LABELLED

_NO_UNIT = ("", "1", "dimensionless")


def refuse_units(name: object, value: object) -> None:
    """Raise TypeError for a quantity of astropy, pint, unyt or the like."""
    for attribute in "unit", "units":
        unit = getattr(value, attribute, None)
        if unit is not None and not callable(unit) and str(unit) not in _NO_UNIT:
            raise TypeError(
                f"{name} has the unit {unit}, which would be dropped; convert it to plain numbers, "
                "as with .to_value(unit) or .m_as(unit)"
            )


def screen(name: object, value: object) -> bool:
    """Raise TypeError for a unit or for masked elements. Tell whether there may be labels."""
    # These libraries expose columns and metadata as attributes, so a column named "unit" or "mask"
    # would be mistaken for one. Their adapters check the arrays inside instead.
    if any(base.__module__.partition(".")[0] in LABELLED for base in type(value).__mro__):
        return True
    refuse_units(name, value)
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} holds a masked array; use its .filled() values")
    mask = getattr(value, "mask", None)
    if isinstance(mask, np.ndarray | np.bool_) and mask.dtype == bool and mask.any():
        raise TypeError(
            f"{name} is a {type(value).__name__} with masked elements, and its mask would be "
            "dropped; fill them, as with .filled(value)"
        )
    return False
