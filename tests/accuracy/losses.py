"""The losses of logits on the hard rows. Errors are divided by the stated bounds."""

import itertools

import numpy as np

import ascend_ops as ao
from tests.accuracy import hard_rows
from tests.support import references
from tests.support.losses import LOSSES, bound, exact_rows, gradient_bound


def cases(name, dtype, length, seed=0):
    """Yield (family, logits, targets, temperature, exact losses and gradients)."""
    loss = LOSSES[name]
    for family in hard_rows.FAMILIES:
        for logits, teacher, temperature in hard_rows.long_rows(family, dtype, length, seed):
            if name == "bucket" and dtype is np.float64 and temperature < 0.01:
                continue  # docs/operators.md says why the bound ends there.
            targets = loss.targets(teacher)
            yield (
                family,
                logits,
                targets,
                temperature,
                exact_rows(loss, logits, targets, temperature),
            )


def errors(function, dtype, lengths):
    """Yield the larger of each finite row's errors in its value and in its gradients."""
    names = [name for name, loss in LOSSES.items() if loss.function is function]
    for name, (seed, length) in itertools.product(names, enumerate(lengths)):
        for family, logits, targets, temperature, (losses, exact) in cases(
            name, dtype, length, seed
        ):
            arguments, options = (
                (logits, *targets, "none"),
                LOSSES[name].options | {"temperature": temperature},
            )
            found = ao.backward(function, temperature, *arguments, **options)
            with np.errstate(invalid="ignore"):
                shares = np.abs(function(*arguments, **options) - losses) / bound(
                    function, losses, dtype
                )
                for wrt, gradient in exact.items():
                    allowed = gradient_bound(function, wrt, losses, gradient, dtype)
                    errors = np.abs(found[wrt] - gradient) / allowed
                    errors[found[wrt] == references.round_to(gradient, dtype)] = 0  # may be inf
                    shares = np.maximum(shares, errors.max(-1))
            shares = np.nan_to_num(shares[losses < np.finfo(dtype).max].astype(float), nan=np.inf)
            if shares.size:
                yield shares, {"loss": name, "family": family, "length": length}
