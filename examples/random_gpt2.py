"""gpt2.py with distilgpt2's shapes and random weights, for a machine that cannot download."""

import argparse
from typing import Any

import numpy as np

import gpt2

DISTILGPT2 = {
    "n_embd": 768,
    "n_head": 12,
    "n_layer": 6,
    "n_positions": 1024,
    "vocab_size": 50257,
    "layer_norm_epsilon": 1e-5,
}


def weights(config: dict[str, Any]) -> dict[str, gpt2.Array]:
    rng, width = np.random.default_rng(0), config["n_embd"]

    def random(*shape: int) -> gpt2.Array:
        return (rng.random(shape, np.float32) - 0.5) * float(8 / np.sqrt(width))

    tensors = {
        "wte.weight": random(config["vocab_size"], width),
        "wpe.weight": random(config["n_positions"], width),
    }
    norms = ["ln_f"]
    for layer in range(config["n_layer"]):
        norms += [f"h.{layer}.ln_1", f"h.{layer}.ln_2"]
        for name, rows, columns in [
            ("attn.c_attn", 1, 3),
            ("attn.c_proj", 1, 1),
            ("mlp.c_fc", 1, 4),
            ("mlp.c_proj", 4, 1),
        ]:
            tensors[f"h.{layer}.{name}.weight"] = random(rows * width, columns * width)
            tensors[f"h.{layer}.{name}.bias"] = random(columns * width)
    for name in norms:
        tensors |= {f"{name}.weight": 1 + random(width), f"{name}.bias": random(width)}
    return tensors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompt-tokens", type=int, default=16)
    parser.add_argument("--tokens", type=int, default=24, help="how many to generate")
    parser.add_argument("--budget", type=float, default=0, help="seconds to tune for its shapes")
    args = parser.parse_args()
    if min(args.prompt_tokens, args.tokens) < 1 or args.prompt_tokens + args.tokens > 1024:
        parser.error("each count of tokens must be at least 1, and together at most 1024")
    gpt2.compare(DISTILGPT2, weights(DISTILGPT2), list(range(args.prompt_tokens)), args.tokens, args.budget)
