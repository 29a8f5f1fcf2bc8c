"""GPT-2 with every matrix product in weftblas: checked against NumPy, then tuned for its shapes."""

import argparse
import json
import math
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import checkpoint
import weftblas

Array: TypeAlias = NDArray[Any]
# The tokens of one generation, and its seconds in products and in copies.
Run: TypeAlias = tuple[list[int], float, float]

WARM_UPS, RUNS = 1, 9


class NumpyProducts:
    """Does the products, and counts their seconds."""

    computing = copying = 0.0

    def place(self, weights: Array) -> Any:
        return weights

    def multiply(self, a: Array, b: Any, bias: Any = None) -> Array:
        start = time.perf_counter()
        product: Array = a @ b if bias is None else a @ b + bias
        self.computing += time.perf_counter() - start
        return product


class DeviceProducts(NumpyProducts):
    """The weights stay on the device; activations go there and back for each product."""

    def place(self, weights: Array) -> Any:
        return weftblas.asarray(weights)

    def multiply(self, a: Array, b: Any, bias: Any = None) -> Array:
        start = time.perf_counter()
        left, right = weftblas.asarray(a), weftblas.asarray(b)
        uploaded = time.perf_counter()
        product = weftblas.matmul(left, right, bias=bias)
        product.device.synchronize()
        computed = time.perf_counter()
        result = np.asarray(product)
        self.computing += computed - uploaded
        self.copying += uploaded - start + time.perf_counter() - computed
        return result


class Gpt2:
    def __init__(self, config: dict[str, Any], weights: dict[str, Array], products: NumpyProducts) -> None:
        self.config, self.products = config, products
        self.weights = {name.removeprefix("transformer."): tensor for name, tensor in weights.items()}
        self.placed = {name: products.place(tensor) for name, tensor in self.weights.items() if ".c_" in name}
        self.unembedding = products.place(self.weights["wte.weight"]).T

    def linear(self, name: str, x: Array) -> Array:
        return self.products.multiply(x, self.placed[f"{name}.weight"], self.placed[f"{name}.bias"])

    def norm(self, name: str, x: Array) -> Array:
        deviation = np.sqrt(x.var(-1, keepdims=True) + self.config["layer_norm_epsilon"])
        normal = (x - x.mean(-1, keepdims=True)) / deviation
        scaled: Array = normal * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
        return scaled

    def attention(self, name: str, x: Array, cache: dict[str, Array]) -> Array:
        length, width = x.shape
        heads = (
            self.linear(f"{name}.c_attn", x)
            .reshape(length, 3, self.config["n_head"], -1)
            .transpose(1, 2, 0, 3)
        )
        cache[name] = np.concatenate([cache.get(name, heads[1:, :, :0]), heads[1:]], axis=2)
        queries, (keys, values) = heads[0], cache[name]
        scores = self.products.multiply(queries, keys.swapaxes(1, 2)) / math.sqrt(queries.shape[-1])
        seen = scores.shape[-1]
        scores[:, ~np.tri(length, seen, seen - length, dtype=bool)] = -np.inf
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = self.products.multiply(shares / shares.sum(-1, keepdims=True), values)
        return self.linear(f"{name}.c_proj", mixed.swapaxes(0, 1).reshape(length, width))

    def logits(self, tokens: list[int], position: int, cache: dict[str, Array]) -> Array:
        """The scores of the token that follows `tokens`, which start at `position`."""
        x = self.weights["wte.weight"][tokens] + self.weights["wpe.weight"][position : position + len(tokens)]
        for layer in (f"h.{index}" for index in range(self.config["n_layer"])):
            x = x + self.attention(f"{layer}.attn", self.norm(f"{layer}.ln_1", x), cache)
            h = self.linear(f"{layer}.mlp.c_fc", self.norm(f"{layer}.ln_2", x))
            # GPT-2 was trained with this approximation of GELU, so the fused, exact one would not do.
            h = 0.5 * h * (1 + np.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h * h * h)))
            x = x + self.linear(f"{layer}.mlp.c_proj", h)
        return self.products.multiply(self.norm("ln_f", x[-1]), self.unembedding)

    def generate(self, prompt: list[int], count: int) -> list[int]:
        """The `count` greedy tokens after `prompt`."""
        tokens, done = list(prompt), 0
        cache: dict[str, Array] = {}
        for _ in range(count):
            tokens.append(int(np.argmax(self.logits(tokens[done:], done, cache))))
            done = len(tokens) - 1
        return tokens[len(prompt) :]

    def run(self, prompt: list[int], count: int) -> Run:
        self.products.computing = self.products.copying = 0.0
        return self.generate(prompt, count), self.products.computing, self.products.copying


# A worker process's own.
worker_model: Gpt2


def load_in_worker(config: dict[str, Any], weights: dict[str, Array]) -> None:
    global worker_model
    worker_model = Gpt2(config, weights, DeviceProducts())


def run_in_worker(prompt: list[int], count: int) -> Run:
    return worker_model.run(prompt, count)


def compare(
    config: dict[str, Any],
    weights: dict[str, Array],
    prompt: list[int],
    count: int,
    budget: float,
    decode: Callable[[list[int]], str] = str,
) -> None:
    """Prints the text and the times. Exits if weftblas and NumPy ever choose different tokens."""
    reference, model = Gpt2(config, weights, NumpyProducts()), Gpt2(config, weights, DeviceProducts())
    expected = reference.generate(prompt, count)
    print(decode(expected), end="\n\n")

    def report(contenders: dict[str, Callable[[], Run]], runs: int) -> None:
        """They take turns, so that drift in the machine's speed meets all alike."""
        times: dict[str, list[list[float]]] = {title: [] for title in contenders}
        for _ in range(WARM_UPS + runs):
            for title, run in contenders.items():
                tokens, *seconds = run()
                if tokens != expected:
                    raise SystemExit(f"{title} gave other tokens: {decode(tokens)}")
                times[title].append(seconds)
        for title, own in times.items():
            quartiles = 1e3 * np.percentile(own[WARM_UPS:], [50, 25, 75], axis=0).T
            computing, copying = ("{:8.1f} ms [{:.1f}, {:.1f}]".format(*column) for column in quartiles)
            print(f"{title:16}{computing:28} in products{copying:28} in copies", flush=True)

    print(f"{len(prompt)} + {count} tokens on {weftblas.Device().info.name}: median [quartiles]")
    report({"NumPy": lambda: reference.run(prompt, count)}, 3)
    if not budget:
        report({"weftblas": lambda: model.run(prompt, count)}, RUNS)
    else:
        spawn = multiprocessing.get_context("spawn")
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, spawn, load_in_worker, (config, weights)) as worker,
        ):
            shapes = Path(folder, "shapes.csv")
            with weftblas.record(shapes):
                model.generate(prompt, count)

            # The control: a process that has chosen its kernels keeps them, whatever another tunes.
            def untuned() -> Run:
                return worker.submit(run_in_worker, prompt, count).result()

            report({"control": untuned, "before tuning": lambda: model.run(prompt, count)}, RUNS)
            weftblas.tune(shapes=shapes, budget=budget)
            report({"control": untuned, "after tuning": lambda: model.run(prompt, count)}, RUNS)
    print("The tokens are the same as NumPy's.")


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a Hugging Face name, or a folder")
    parser.add_argument("--prompt", default="A loom is a machine that weaves thread into cloth. It was")
    parser.add_argument("--tokens", type=int, default=24, help="how many to generate")
    parser.add_argument("--budget", type=float, default=60, help="seconds to tune for; 0 skips tuning")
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
