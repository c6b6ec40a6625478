"""astropy's units and masks are refused rather than dropped."""

import pytest

import ascend_ops as ao

u = pytest.importorskip("astropy.units")
Masked = pytest.importorskip("astropy.utils.masked").Masked


def test_quantities_are_refused():
    with pytest.raises(TypeError, match=r"inputs\[0\] has the unit km"):
        ao.eltwise([[1.0] * u.km, [1.0] * u.m])
    with pytest.raises(TypeError, match="p has the unit %"):
        ao.ndtri([50 * u.percent])


def test_masked_elements_are_refused():
    with pytest.raises(TypeError, match=r"target is a .* with masked elements"):
        ao.kl_div([-1.0, -1.0], Masked([0.5, 0.5], [False, True]))


def test_what_loses_nothing_works():
    assert ao.ndtri([0.5] * u.dimensionless_unscaled).tolist() == [0]
    assert ao.ndtri(Masked([0.5], [False])).tolist() == [0]
