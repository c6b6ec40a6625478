"""`ascend-ops compare` on llama.cpp's files agrees with `llama-perplexity --kl-divergence`."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.logit_files import summary_of

gguf = pytest.importorskip("gguf")

pytestmark = [
    pytest.mark.usefixtures("_in_a_folder"),
    pytest.mark.skipif(not shutil.which("llama-perplexity"), reason="needs llama.cpp on the PATH"),
]
WIDTH, CONTEXT = 64, 64


def write_model(path, spread):
    """One layer of random weights, with bytes for tokens, and logits of about that spread."""
    rng = np.random.default_rng(0)
    kinds = gguf.TokenType
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL] + [kinds.BYTE] * 256)

    layer = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    matrices = {f"blk.0.{name}": (WIDTH, 1) for name in layer}
    matrices |= {"token_embd": (len(tokens), WIDTH**0.5), "output": (len(tokens), spread)}
    for name, (rows, scale) in matrices.items():
        weights = rng.normal(0, scale / WIDTH**0.5, (rows, WIDTH))
        writer.add_tensor(f"{name}.weight", weights.astype(np.float32))
    for name in "blk.0.attn_norm", "blk.0.ffn_norm", "output_norm":
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(*command):
    process = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    assert process.returncode == 0, process.stderr
    return process.stdout + process.stderr


def perplexity(model, base, *options):
    sizes = "--ctx-size", str(CONTEXT), "--batch-size", str(CONTEXT), "--threads", "1"
    return run("llama-perplexity", "--model", model, *sizes, "--kl-divergence-base", base, *options)


def both_reports(spread):
    """Return our summary, and the numbers on each of llama.cpp's lines by its title."""
    write_model("base.gguf", spread)
    run("llama-quantize", "--pure", "base.gguf", "small.gguf", "Q4_0")
    Path("text.txt").write_text(" ".join(str(number**3) for number in range(120)))
    for name in "base", "small":
        perplexity(f"{name}.gguf", f"{name}.kld", "--file", "text.txt")
    # It exits without waiting for the thread that prints, so on a busy machine it may lose lines.
    attempts = (perplexity("small.gguf", "base.kld", "--kl-divergence") for _ in range(20))
    printed = next(each for each in attempts if "Same top p:" in each)
    lines = re.findall(r"^(.+?)\s*: +([-\d.]+)(?: ± +([\d.]+))? ?%?$", printed, re.MULTILINE)
    theirs = {" ".join(title.split()): [*map(float, filter(None, rest))] for title, *rest in lines}
    return summary_of("small.kld", "base.kld"), theirs


def by_title(statistics, name):
    found = {f"{float(level):.1f}% {name}": x for level, x in statistics["percentiles"].items()}
    for title, key in [("Maximum", "max"), ("Median", "median"), ("Minimum", "min")]:
        found[f"{title} {name}"] = statistics[key]
    return found | {f"Mean {name}": statistics["mean"]}


# The model's file rounds each log-probability by up to 1e-4, where llama.cpp has the true one.
# Its standard errors take the rows to be independent, so they are not ours.
@pytest.mark.parametrize("spread", [1.5, 5], ids=["above the floor", "down to the floor"])
def test_the_reports_agree(spread):
    ours, theirs = both_reports(spread)
    assert ours["kl"]["mean"] > 0.01
    kl = by_title(ours["kl"], "KLD")
    del kl["25.0% KLD"], kl["75.0% KLD"]  # It prints these for the change in probability alone.
    for title, value in kl.items():
        assert value == pytest.approx(theirs[title][0], abs=2e-4 if "Mean" not in title else 2e-5)
    shares = by_title(ours["delta_p"], "Δp") | {"Same top p": ours["same_top"]["mean"]}
    for title, value in shares.items():
        assert 100 * value == pytest.approx(theirs[title][0], abs=5e-3), title
    assert 100 * ours["delta_p"]["rms"] == pytest.approx(theirs["RMS Δp"][0], abs=2e-3)

    perplexities = {"target_perplexity": "Mean PPL(base)"}
    if spread < 2:  # Else some labels lie on the floor of the model's file.
        perplexities |= {"perplexity": "Mean PPL(Q)", "perplexity_ratio": "Mean PPL(Q)/PPL(base)"}
    for key, title in perplexities.items():
        assert ours[key]["mean"] == pytest.approx(
            theirs[title][0], rel=1e-3 if "/" in title else 1e-4
        )
    assert ("floored_labels" in ours) == (spread > 2)
