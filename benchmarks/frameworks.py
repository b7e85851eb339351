"""Export whole models from PyTorch and JAX, run them here, and compare with the framework.

Each runs on `reference` and `cpu`, as exported and after the default pipeline.
Needs `torch` and `jax`:

    python -m benchmarks.frameworks [resnet18] [transformer] [mlp_step]
"""

import sys
import time
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch import nn

from benchmarks.exporting import from_jax, from_torch
from ir.load import parse
from passes.pipeline import parse_pipeline
from passes.registry import DEFAULT_PIPELINE
from workbench.backends import execute
from workbench.trace import Trace

TOLERANCE = 1e-4
"""For the largest error in an output, relative to that output's largest value."""


def convolution(inputs, outputs, size, stride):
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.main = nn.Sequential(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3, 1)
        )
        self.shortcut = convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return torch.relu(self.main(x) + self.shortcut(x))


def exported_torch(model, x):
    with torch.no_grad():
        return from_torch(model.eval(), x), [x.numpy()], [model(x).numpy()]


def resnet18():
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    model = nn.Sequential(
        *(convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *map(Residual, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)),
    )
    model(torch.randn(2, 3, 64, 64))  # So that the running statistics are not just 0 and 1.
    return exported_torch(model, torch.randn(1, 3, 224, 224))


def transformer():
    model = nn.TransformerEncoderLayer(256, 8, 1024, activation="gelu", batch_first=True)
    return exported_torch(model, torch.randn(4, 128, 256))


def loss(parameters, images, labels):
    *hidden, (weight, bias) = parameters
    for layer_weight, layer_bias in hidden:
        images = jax.nn.relu(images @ layer_weight + layer_bias)
    scores = jax.nn.log_softmax(images @ weight + bias)
    return -jnp.take_along_axis(scores, labels[:, None], 1).mean()


def training_step(parameters, images, labels):
    value, gradients = jax.value_and_grad(loss)(parameters, images, labels)
    return jax.tree.map(lambda old, slope: old - 0.1 * slope, parameters, gradients), value


def mlp_step():
    random = np.random.default_rng(0)

    def normal(*shape):
        return (random.normal(size=shape) / np.sqrt(shape[0])).astype(np.float32)

    parameters = [(normal(a, b), normal(b)) for a, b in ((784, 256), (256, 128), (128, 10))]
    arguments = (parameters, normal(64, 784) * 8, random.integers(0, 10, 64, np.int32))
    expected = [np.asarray(leaf) for leaf in jax.tree.leaves(training_step(*arguments))]
    return from_jax(training_step, *arguments, donate=0), jax.tree.leaves(arguments), expected


MODELS = {model.__name__: model for model in (resnet18, transformer, mlp_step)}


def check(name):
    text, inputs, expected = MODELS[name]()
    trace = Trace(parse(text, f"{name}.mlir"), parse_pipeline(DEFAULT_PIPELINE))
    for step in trace:
        if step.error:
            raise step.error
    worst = 0.0
    for stage, snapshot in (("exported", trace.start), ("pipeline", trace[-1].after)):
        for backend in ("reference", "cpu"):
            start = time.perf_counter()
            outputs = execute(snapshot, "main", inputs, backend).outputs
            seconds = time.perf_counter() - start
            pairs = zip(outputs, expected, strict=True)
            error = np.max([abs(got - wanted).max() / abs(wanted).max() for got, wanted in pairs])
            print(
                f"{name:12} {stage:9} {backend:10} error {error:.1e} {seconds:6.1f} s", flush=True
            )
            worst = np.maximum(worst, error)
    return worst <= TOLERANCE


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    agreed = [check(name) for name in sys.argv[1:] or MODELS]
    sys.exit(not all(agreed))
