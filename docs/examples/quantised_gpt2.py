"""How far do DistilGPT2's predictions move when its weights are rounded?

Prints the comparison of each rounded copy with the original on a padded batch, and then how quickly
and how accurately ascend_ops and PyTorch compute its per-token KL. Needs the `distilgpt2` extra,
and downloads the model once.
"""

import copy
import timeit
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer

import ascend_ops

MODEL = "distilbert/distilgpt2"
GROUP = 32
TEXTS = [
    "The ferry leaves at seven, but in winter the fog often holds it in the harbour until noon, "
    "and the passengers drink tea in the waiting room and compare stories about worse crossings.",
    "To make the dough, stir the yeast into warm water, add the flour a cup at a time, and knead "
    "until it no longer sticks to the table. Then cover it and leave it alone for an hour.",
    "A floating-point number has a sign, an exponent and a fraction. When two nearly equal numbers "
    "are subtracted, the leading digits cancel, and what remains is mostly the rounding error of "
    "earlier steps.",
    "The council voted on Tuesday to repair the old bridge rather than replace it, although the "
    "engineers had warned that the work would cost nearly as much.",
    "She had never seen the sea before, and for a long time she said nothing at all.",
    "Bees find their way home by the angle of the sun. On cloudy days they rely on hedges, roads "
    "and other landmarks that they learned on their first short flights around the hive.",
    "def mean(values):\n    return sum(values) / len(values)",
    "With two minutes left and the score level, the goalkeeper ran the length of the pitch for a "
    "corner, missed the ball completely, and had to run all the way back.",
]


def to_bfloat16(weight: Tensor) -> Tensor:
    return weight.bfloat16().float()


def to_integers(bits: int, weight: Tensor) -> Tensor:
    """Round to signed integers, with one scale for every GROUP weights."""
    groups = weight.reshape(-1, GROUP)
    scale = groups.abs().amax(1, keepdim=True) / (2 ** (bits - 1) - 1)
    return ((groups / scale).round() * scale).reshape(weight.shape)


def rounded_copy(model: nn.Module, rounding: Callable[[Tensor], Tensor]) -> nn.Module:
    """Round the matrices in the transformer blocks; embeddings, norms and biases stay exact."""
    model = copy.deepcopy(model)
    for weight in model.transformer.h.parameters():
        if weight.ndim == 2:
            weight.copy_(rounding(weight))
    return model


def ours(student: Tensor, teacher: Tensor, mask: Tensor) -> Tensor:
    return ascend_ops.kl_div_with_logits(student, teacher, "none", where=mask)[mask]


def pytorch(dtype: torch.dtype, student: Tensor, teacher: Tensor, mask: Tensor) -> Tensor:
    log_q, log_p = (logits[mask].log_softmax(-1, dtype=dtype) for logits in (student, teacher))
    return functional.kl_div(log_q, log_p, reduction="none", log_target=True).sum(-1)


ROUNDINGS = {
    "bfloat16": to_bfloat16,
    "int8": partial(to_integers, 8),
    "int4": partial(to_integers, 4),
}
METHODS = {
    "ascend_ops": ours,
    "PyTorch float32": partial(pytorch, torch.float32),
    "PyTorch float64": partial(pytorch, torch.float64),
}


@torch.no_grad()
def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    mask = batch["attention_mask"].bool()
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
    teacher = model(**batch).logits

    # Row i predicts token i + 1, so the last row of each text has no label.
    labels = functional.pad(batch["input_ids"].masked_fill(~mask, -100)[:, 1:], (0, 1), value=-100)

    timings = ["weights   computed by           mean     median   99th pct  worst error     time"]
    for weights, rounding in ROUNDINGS.items():
        student = rounded_copy(model, rounding)(**batch).logits
        print(f"==== {weights} weights\n{ascend_ops.compare_logits(student, teacher, labels)}\n")
        exact = pytorch(torch.float64, student, teacher, mask)
        for name, method in METHODS.items():
            run = partial(method, student, teacher, mask)
            kl = run().double()
            figures = (kl.mean(), kl.quantile(0.5), kl.quantile(0.99))
            error = ((kl - exact).abs() / exact).max()
            seconds = min(timeit.repeat(run, number=1, repeat=3))
            columns = "  ".join(f"{figure:.3e}" for figure in figures)
            milliseconds = f"{seconds * 1e3:4.0f} ms"
            timings.append(f"{weights:<9} {name:<16} {columns}  {error:11.1e}  {milliseconds}")
    print(
        f"KL of {mask.sum()} tokens in logits of shape {tuple(teacher.shape)}\n", *timings, sep="\n"
    )


if __name__ == "__main__":
    main()
