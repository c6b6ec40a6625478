"""The plot of a comparison shows what its numbers say."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.logit_files import MODEL, REFERENCE

pytest.importorskip("matplotlib")
pytestmark = pytest.mark.filterwarnings("error")


def test_the_tail_its_marks_and_the_positions():
    found = ao.compare_logits(MODEL, REFERENCE)
    tail, by_position = found.plot().axes
    curve, mean, high = (line.get_xydata() for line in tail.lines)
    np.testing.assert_allclose(curve, np.c_[np.sort(found.kl)[::-1], np.arange(1, 22) / 21])
    assert [mean[0, 0], high[0, 0]] == pytest.approx([found.kl.mean(), np.percentile(found.kl, 99)])
    expected = np.c_[np.arange(7), found.kl.reshape(3, 7).mean(0)]
    np.testing.assert_allclose(by_position.lines[0].get_xydata(), expected, rtol=1e-6)


def test_rows_that_are_not_finite_lift_the_whole_tail():
    model = MODEL.copy()
    model[0] = np.nan
    figure = ao.compare_logits(model, REFERENCE).plot()
    assert min(figure.axes[0].lines[0].get_ydata()) == 8 / 21
    assert figure.get_suptitle().startswith("The KL is NaN in 7 rows")


@pytest.mark.parametrize(
    "index", [..., slice(0), (0, 0), (0, slice(1))], ids=["all", "none", "a row", "one flat row"]
)
def test_anything_can_be_drawn(index):
    models = [REFERENCE, MODEL * np.nan, MODEL.astype(float) * 1e300] if index is ... else [MODEL]
    for model in models:
        figure = ao.compare_logits(model[index], REFERENCE[index]).plot()
        assert figure._repr_png_().startswith(b"\x89PNG")
