"""GPT-2 on the device, which hands back only each token: checked against NumPy, and timed."""

import argparse
import json
import math
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import checkpoint
import weftblas

Array: TypeAlias = NDArray[Any]

RUNS = 5


class Gpt2:
    """The model in NumPy. It is written for any namespace of the array API standard."""

    xp: Any = np

    def __init__(self, config: dict[str, Any], weights: dict[str, Array]) -> None:
        self.config, self.epsilon = config, config["layer_norm_epsilon"]
        self.weights = {name.removeprefix("transformer."): self.xp.asarray(w) for name, w in weights.items()}

    def layer(self, name: str) -> tuple[Any, Any]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, x: Any, weight: Any, bias: Any) -> Any:
        return x @ weight + bias

    def norm(self, x: Any, weight: Any, bias: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt(x.var(-1, keepdims=True) + self.epsilon) * weight + bias

    def softmax(self, x: Any) -> Any:
        shares = np.exp(x - x.max(-1, keepdims=True))
        return shares / shares.sum(-1, keepdims=True)

    def gelu(self, x: Any) -> Any:
        """GPT-2 was trained with this approximation, so `matmul`'s fused, exact one would not do."""
        return 0.5 * x * (1 + self.xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))

    def attention(self, name: str, x: Any, cache: Any) -> Any:
        """`cache` has the keys and values of each head, and ends with room for those of `x`."""
        xp, (length, width), seen = self.xp, x.shape, cache.shape[2]
        heads = self.linear(x, *self.layer(f"{name}.c_attn")).reshape(length, 3, self.config["n_head"], -1)
        heads = xp.moveaxis(heads, 0, 2)
        cache[:, :, -length:] = heads[1:]
        scores = heads[0] @ cache[0].mT / math.sqrt(heads.shape[-1])
        if length > 1:
            scores = xp.where(xp.arange(seen) > xp.arange(seen - length, seen)[:, None], -math.inf, scores)
        mixed = xp.moveaxis(self.softmax(scores) @ cache[1], 0, 1).reshape(length, width)
        return self.linear(mixed, *self.layer(f"{name}.c_proj"))

    def next_token(self, tokens: list[int], cache: Any) -> int:
        """The likeliest token after `tokens`, which are the last that `cache` has room for."""
        seen = cache.shape[3]
        x = self.weights["wte.weight"][tokens] + self.weights["wpe.weight"][seen - len(tokens) : seen]
        for index in range(self.config["n_layer"]):
            x += self.attention(f"h.{index}.attn", self.norm(x, *self.layer(f"h.{index}.ln_1")), cache[index])
            h = self.linear(self.norm(x, *self.layer(f"h.{index}.ln_2")), *self.layer(f"h.{index}.mlp.c_fc"))
            x += self.linear(self.gelu(h), *self.layer(f"h.{index}.mlp.c_proj"))
        return int(self.xp.argmax(self.weights["wte.weight"] @ self.norm(x[-1], *self.layer("ln_f"))))

    def generate(self, prompt: list[int], count: int) -> list[int]:
        """The `count` greedy tokens after `prompt`."""
        tokens, done, heads = list(prompt), 0, self.config["n_head"]
        shape = (self.config["n_layer"], 2, heads, len(prompt) + count, self.config["n_embd"] // heads)
        cache = self.xp.empty(shape, dtype=self.xp.float32)
        for _ in range(count):
            tokens.append(self.next_token(tokens[done:], cache[..., : len(tokens), :]))
            done = len(tokens) - 1
        return tokens[len(prompt) :]


class DeviceGpt2(Gpt2):
    """The same on weftblas's arrays, with its fused kernels."""

    xp = weftblas.array_api

    def linear(self, x: Any, weight: Any, bias: Any) -> Any:
        return weftblas.matmul(x, weight, bias=bias)

    def norm(self, x: Any, weight: Any, bias: Any) -> Any:
        return weftblas.layer_norm(x, weight, bias, self.epsilon)

    def softmax(self, x: Any) -> Any:
        return weftblas.softmax(x)


def report(title: str, model: Gpt2, prompt: list[int], expected: list[int]) -> None:
    """Prints the model's speed. Exits if it ever chooses other tokens than `expected`."""
    seconds = []
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        tokens = model.generate(prompt, len(expected))
        seconds.append(time.perf_counter() - start)
        if tokens != expected:
            raise SystemExit(f"{title} gave other tokens: {tokens}, not {expected}")
    rate = len(expected) / statistics.median(seconds[1:])
    print(f"{title:16}{rate:8.1f} tokens a second; the first run took {seconds[0]:.2f} s", flush=True)


def compare(
    config: dict[str, Any],
    weights: dict[str, Array],
    prompt: list[int],
    count: int,
    budget: float,
    decode: Callable[[list[int]], str] = str,
) -> None:
    reference, model = Gpt2(config, weights), DeviceGpt2(config, weights)
    expected = reference.generate(prompt, count)
    print(f"{decode(expected)}\n\n{len(prompt)} + {count} tokens on {weftblas.Device().info.name}")
    report("NumPy", reference, prompt, expected)
    report("weftblas", model, prompt, expected)
    if budget:
        with tempfile.TemporaryDirectory() as folder:
            with weftblas.record(shapes := Path(folder, "shapes.csv")):
                model.generate(prompt, count)
            weftblas.tune(shapes=shapes, budget=budget)
        report("after tuning", model, prompt, expected)
    print("The tokens are the same as NumPy's.")


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a Hugging Face name, or a folder")
    parser.add_argument("--prompt", default="A loom is a machine that weaves thread into cloth. It was")
    parser.add_argument("--tokens", type=int, default=24, help="how many to generate")
    parser.add_argument("--budget", type=float, default=0, help="seconds to tune for its shapes")
    args = parser.parse_args()

    config = json.loads(checkpoint.find(args.model, "config.json").read_bytes())
    if config.get("model_type") != "gpt2":
        parser.error(f"{args.model} is not a GPT-2 model")
    tokenizer = Tokenizer.from_file(str(checkpoint.find(args.model, "tokenizer.json"))).compile()
    prompt = list(tokenizer.encode(args.prompt).ids)
    if not prompt or not 0 < args.tokens <= config["n_positions"] - len(prompt):
        parser.error(f"give a prompt and at least one token, together at most {config['n_positions']} tokens")
    weights = checkpoint.weights(args.model)
    compare(config, weights, prompt, args.tokens, args.budget, lambda ids: tokenizer.decode(prompt + ids))


if __name__ == "__main__":
    main()
