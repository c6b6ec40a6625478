"""The same functions as users of SciPy, PyTorch and JAX write them, from and to NumPy arrays."""

import jax
import numpy as np
import scipy.special
import torch
from torch.nn import functional

jax.config.update("jax_enable_x64", True)
torch.set_num_threads(1)

VERSIONS = {"SciPy": scipy.__version__, "PyTorch": torch.__version__, "JAX": jax.__version__}
_ARRAY_MODULES = {"SciPy": (np, scipy.special), "JAX": (jax.numpy, jax.scipy.special)}


def of_normal(name, x):
    """Return each library's result, if it has the function. Half types go through float32."""
    wide = x.astype(np.float32) if x.itemsize == 2 else x
    results = {
        library: getattr(special, name)(wide)
        for library, (_, special) in _ARRAY_MODULES.items()
        if hasattr(special, name)
    }
    if hasattr(torch.special, name):
        results["PyTorch"] = getattr(torch.special, name)(torch.from_numpy(wide)).numpy()
    with np.errstate(over="ignore"):
        return {library: np.asarray(result).astype(x.dtype) for library, result in results.items()}


def kl_terms(x, t, log_target):
    results = {
        name: np.asarray(xp.exp(t) * (t - x) if log_target else special.xlogy(t, t) - t * x)
        for name, (xp, special) in _ARRAY_MODULES.items()
    }
    terms = functional.kl_div(
        *map(torch.from_numpy, (x, t)), reduction="none", log_target=log_target
    )
    return results | {"PyTorch": terms.numpy()}


def kl_rows(logits, target_logits):
    log_softmaxes = {
        "SciPy": lambda rows: scipy.special.log_softmax(rows, -1),
        "PyTorch": lambda rows: torch.from_numpy(rows).log_softmax(-1).numpy(),
        "JAX": lambda rows: np.array(jax.nn.log_softmax(rows, -1)),
    }
    return {
        name: kl_terms(log_softmax(logits), log_softmax(target_logits), True)[name].sum(-1)
        for name, log_softmax in log_softmaxes.items()
    }
