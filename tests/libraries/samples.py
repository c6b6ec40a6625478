"""Small arrays of one shape, for the tests of what is particular to a library."""

import numpy as np

from tests.support.cases import SHAPE

_rng = np.random.default_rng(0)
PROBABILITIES = _rng.dirichlet(np.ones(SHAPE[1]), size=SHAPE[0])
LOG_PROBABILITIES = np.log(_rng.dirichlet(np.ones(SHAPE[1]), size=SHAPE[0]))
INDICES = _rng.integers(0, 4, size=SHAPE)
MASK = _rng.random(SHAPE) < 0.7
