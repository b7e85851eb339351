"""From IR to the tuned kernels, against the reference."""

import numpy as np
import pytest

from gpu import lower
from gpu.devices.hardware import Processor
from gpu.devices.host import host_device
from gpu.recorder import Recorder
from ir import reference
from ir.functions import entry_points
from ir.parse import parse
from tests.gpu.emulation import emulated_device

WINDOW = "{strides = dense<2> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
OPS = {
    "conv_2d_nhwc_hwcf": (WINDOW, "2x11x13x3xf32", "3x3x3x9xf32", "2x5x5x9xf32"),
    "depthwise_conv_2d_nhwc_hwc": (WINDOW, "1x11x13x20xf32", "3x3x20xf32", "1x5x5x20xf32"),
    "pooling_nchw_max": (WINDOW, "2x4x11x13xf32", "3x3xf32", "2x4x5x5xf32"),
    "matmul": ("{cast = #linalg.type_fn<cast_unsigned>}", "9x30xi8", "30x21xi8", "9x21xi32"),
    "batch_matmul": ("", "3x6x17xf16", "3x17x5xf16", "3x6x5xf32"),
    "vecmat": ("", "70xi16", "70x33xi16", "33xi16"),
}
SHIFTED_SUM = """linalg.generic {
  indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i + j)>],
  iterator_types = ["parallel", "reduction", "reduction"]
} ins(%a : tensor<4x4x100xi32>) outs(%c : tensor<7xi32>) {
^bb0(%x: i32, %sum: i32):
  %next = arith.addi %sum, %x : i32
  linalg.yield %next : i32
}"""


def kernels_of(op, types, device):
    """Run one op, and hold it to the reference. Small integers make every order exact."""
    a, b, c = (f"tensor<{type}>" for type in types)
    snapshot = parse(f"func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{\n%r = {op} -> {c}\nreturn %r : {c} }}")  # fmt: skip
    (function,) = entry_points(snapshot.root)
    rng, recorder = np.random.default_rng(0), Recorder(device)
    inputs = [rng.integers(-9, 9, p.type.shape).astype(p.type.dtype) for p in function.parameters]
    (actual,) = lower.execute(function, inputs, recorder).outputs
    np.testing.assert_array_equal(actual, reference.run(function, inputs).outputs[0])
    return recorder.plan.kernels


def named(name, device):
    attributes, a, b, c = OPS[name]
    op = f"linalg.{name} {attributes} ins(%a, %b : tensor<{a}>, tensor<{b}>) outs(%c : tensor<{c}>)"
    return kernels_of(op, (a, b, c), device)


@pytest.mark.parametrize("device", [host_device, emulated_device])
@pytest.mark.parametrize("name", OPS)
def test_a_named_op_is_one_tuned_kernel(name, device):
    (kernel,) = named(name, device())
    assert kernel.source.startswith(("// A task", "// A block", "// Combines"))


def test_a_product_on_a_processor_with_narrow_vectors(monkeypatch):
    monkeypatch.setattr(
        "gpu.schedules.host_matmul.processor", lambda: Processor("", frozenset(), 0)
    )
    (kernel,) = named("conv_2d_nhwc_hwcf", host_device())
    assert "register tiles of 6x8" in kernel.source


def test_results_that_share_an_element_are_left_to_the_general_kernel():
    kernels = kernels_of(SHIFTED_SUM, ("4x4x100xi32", "i32", "7xi32"), host_device())
    assert not any(kernel.source.startswith("// A task") for kernel in kernels)
