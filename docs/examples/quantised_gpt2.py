"""Which of three 4-bit quantisations of DistilGPT2 should be shipped?

All three take 4.5 bits for each weight, so the one that is closest to the original wins. This saves
each one's logits for one text, 3.3 GB in all, and runs `ascend-ops compare` on them, which draws
quantised_gpt2.png in the current folder. Needs the `distilgpt2` and `plot` extras, and downloads
the model once.
"""

import argparse
import copy
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

import ascend_ops

MODEL = "distilbert/distilgpt2"
SEQUENCES, LENGTH = 32, 128


def symmetric(weights: Tensor) -> Tensor:
    """Round to the integers from -7 to 7, with one scale for every 32 weights."""
    groups = weights.reshape(-1, 32)
    scale = groups.abs().amax(1, keepdim=True) / 7
    return (groups / scale).round() * scale


def min_max(weights: Tensor) -> Tensor:
    """Round to 16 even steps, with a scale and an offset for every 64 weights."""
    groups = weights.reshape(-1, 64)
    low, high = groups.aminmax(dim=1, keepdim=True)
    scale = (high - low) / 15
    return ((groups - low) / scale).round() * scale + low


def quantiles(weights: Tensor) -> Tensor:
    """Round to 16 quantiles of the normal distribution, with one scale for every 32 weights."""
    levels = ascend_ops.ndtri((torch.arange(16) + 0.5) / 16)
    groups = weights.reshape(-1, 32)
    scale = groups.abs().amax(1, keepdim=True) / levels[-1]
    return levels[torch.bucketize(groups / scale, (levels[1:] + levels[:-1]) / 2)] * scale


ROUNDINGS = {"symmetric": symmetric, "min_max": min_max, "quantiles": quantiles}


def rounded_copy(model: nn.Module, rounding: Callable[[Tensor], Tensor]) -> nn.Module:
    """Round the matrices in the transformer blocks; embeddings, norms and biases stay exact."""
    model = copy.deepcopy(model)
    for matrix in model.transformer.h.parameters():
        if matrix.ndim == 2:
            by_output = matrix.T  # GPT-2 stores a matrix as (inputs, outputs).
            by_output.copy_(rounding(by_output).reshape(by_output.shape))
    return model


def read_tokens() -> Tensor:
    """Take the start of each of the longest topics in Python's own help."""
    longest = sorted(set(topics.values()), key=lambda text: (-len(text), text))[:SEQUENCES]
    texts = [" ".join(text.split()) for text in longest]
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    return tokenizer(texts, truncation=True, max_length=LENGTH + 1, return_tensors="pt").input_ids


def save_logits(path: Path, model: nn.Module, inputs: Tensor) -> None:
    with path.open("wb") as file:
        for batch in inputs.split(4):
            np.save(file, model(batch).logits.numpy())


@torch.no_grad()
def save_all(folder: Path) -> None:
    tokens = read_tokens()
    inputs, labels = tokens[:, :-1], tokens[:, 1:]  # Each row predicts the next token.
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
    np.save(folder / "labels.npy", labels.numpy())
    save_logits(folder / "original.npy", model, inputs)
    for name, rounding in ROUNDINGS.items():
        save_logits(folder / f"{name}.npy", rounded_copy(model, rounding), inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the logits there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        save_all(folder)
        command = [sys.executable, "-m", "ascend_ops", "compare"]
        command += [f"{name}.npy" for name in ROUNDINGS]
        command += ["--reference", "original.npy", "--labels", "labels.npy"]
        command += ["--plot", str(Path("quantised_gpt2.png").absolute())]
        subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    main()
