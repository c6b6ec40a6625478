"""The function inside the stored PyTorch and JAX programs. It calls every operator."""

import numpy as np

import ascend_ops as ao

LEARNED = 3  # the leading inputs, which get gradients


def inputs():
    """The rows are long enough for a loss to hand a summary to its gradient."""
    x = np.sin(np.arange(600, dtype=np.float32)).reshape(2, 300)
    p = (2 + x[::-1]) / 4
    weights, labels = np.float32([0.25, -3]), np.int32([299, -100])
    top_classes, mask = np.int32([[0, 7], [9, 3]]), np.array([True, False])
    return [x, p, weights, labels, top_classes, mask]


def every_operator(x, p, weights, labels, top_classes, mask):
    return [
        ao.ndtr(x),
        ao.log_ndtr(x, dtype=np.float16),
        ao.ndtri(p),
        ao.ndtri_exp(-p),
        ao.kl_div(x, p, "batchmean"),
        ao.kl_div(x, -0.5, "sum", True, axis=(1,), keepdims=True, where=mask[:, None]),
        ao.eltwise([x, p], coeff=weights),
        ao.eltwise([x, p[0], 0], "max", broadcast=True),
        ao.one_hot(labels, 300, weights[0], 0.125, axis=0, ignore_index=-100),
        ao.kl_div_with_logits(x, p, temperature=2, where=mask),
        ao.js_div_with_logits(x, p, "none", beta=0.3, axis=0),
        ao.cross_entropy_with_logits(x, labels, "sum", label_smoothing=0.1),
        ao.entropy_with_logits(x, "none"),
        ao.sparse_kl_div_with_logits(x, top_classes, p[:, :2] - 2, tail="zero"),
    ]
