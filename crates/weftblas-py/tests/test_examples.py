"""The examples' models, small and with random weights."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import gaussian_process
import gpt2
import mobilenet
import random_gpt2
import weftblas
from support import output_of, python

CONFIG = {
    "n_embd": 32,
    "n_head": 4,
    "n_layer": 2,
    "n_positions": 16,
    "vocab_size": 99,
    "layer_norm_epsilon": 1e-5,
}


def test_gpt2_gives_numpys_tokens(capsys):
    gpt2.compare(CONFIG, random_gpt2.weights(CONFIG), [5, 7, 11], 6, budget=0)
    assert "same as NumPy's" in capsys.readouterr().out


def test_gpt2s_cache_changes_nothing():
    model = gpt2.Gpt2(CONFIG, random_gpt2.weights(CONFIG))
    tokens = model.generate([5, 7, 11], 6)
    assert len(set(tokens)) > 1
    assert tokens == [model.generate([5, 7, 11, *tokens[:done]], 1)[0] for done in range(6)]


def test_gpt2_downloads_only_each_token(monkeypatch):
    model, read, sizes = gpt2.DeviceGpt2(CONFIG, random_gpt2.weights(CONFIG)), weftblas._native.read, []
    monkeypatch.setattr(weftblas._native, "read", lambda *given: sizes.append(given[2].size) or read(*given))
    model.generate([5, 7, 11], 6)
    assert sizes == [1] * 6


def test_gpt2_notices_wrong_products(monkeypatch):
    matmul = weftblas.matmul
    monkeypatch.setattr(weftblas, "matmul", lambda a, b, bias: matmul(a, b[..., ::-1], bias=bias))
    with pytest.raises(SystemExit, match="other tokens"):
        gpt2.compare(CONFIG, random_gpt2.weights(CONFIG), [5, 7, 11], 6, budget=0)


def test_scikit_learn_agrees_with_numpy():
    program = Path(gpt2.__file__).with_name("scikit_learn.py")
    words = ("StandardScaler", "LogisticRegression", "f1_score", "covariance_eigh", "Ridge(")
    assert output_of(python(program, *words)).count("agrees") == len(words)


def thin_mobilenet():
    rng = np.random.default_rng(0)
    layers = {
        ("conv_stem", "bn1"): (4, 3, 3, 3),
        ("blocks.0.0.conv_dw", "blocks.0.0.bn1"): (4, 1, 3, 3),
        ("blocks.0.0.conv_pw", "blocks.0.0.bn2"): (4, 4, 1, 1),
        ("conv_head", "bn2"): (6, 4, 1, 1),
    }
    for block in ("blocks.1.0", "blocks.1.1"):
        shapes = {"pw": (8, 4, 1, 1), "dw": (8, 1, 3, 3), "pwl": (4, 8, 1, 1)}
        layers |= {
            (f"{block}.conv_{part}", f"{block}.bn{n}"): shapes[part] for n, part in enumerate(shapes, 1)
        }
    weights = {"classifier.weight": rng.normal(size=(10, 6)), "classifier.bias": rng.normal(size=10)}
    for (conv, norm), shape in layers.items():
        weights[f"{conv}.weight"] = rng.normal(0, 0.3, shape)
        weights |= {
            f"{norm}.{name}": rng.uniform(0.5, 1, shape[0])
            for name in ("weight", "bias", "running_mean", "running_var")
        }
    return {name: tensor.astype(np.float32) for name, tensor in weights.items()}


def test_mobilenet_agrees_with_numpy_and_notices_if_not(capsys, monkeypatch):
    weights, image = thin_mobilenet(), mobilenet.load_image(None)[..., :40, :24]
    mobilenet.check(weights, image, "float32")
    assert "agree" in capsys.readouterr().out
    conv2d = weftblas.conv2d
    monkeypatch.setattr(weftblas, "conv2d", lambda x, w, *rest, **more: conv2d(x, w.mT, *rest, **more))
    with pytest.raises(SystemExit, match="logits differ"):
        mobilenet.check(weights, image, "float32")


def test_the_gaussian_process_agrees_with_scikit_learn_and_notices_if_not(monkeypatch):
    x, y = ((values - values.mean(axis=0)) / values.std(axis=0) for values in load_diabetes(return_X_y=True))
    gaussian_process.compare(x[:300], y[:300], x[300:])
    cholesky = weftblas.linalg.cholesky
    monkeypatch.setattr(
        weftblas.linalg, "cholesky", lambda k: weftblas.asarray(np.float32(cholesky(k)), float)
    )
    with pytest.raises(SystemExit, match="disagree on the means"):
        gaussian_process.compare(x[:300], y[:300], x[300:])
