"""Run IR as kernels, and hold the outputs against the reference."""

import numpy as np

from gpu.devices.host import host_device
from gpu.lower import execute, record
from gpu.recorder import Recorder
from ir import reference
from ir.functions import entry_points
from ir.load import parse
from ir.reference.ops.variables import variable_type
from tests.gpu.emulation import emulated_device


def device_for(target):
    if target == "cuda backwards":
        return emulated_device(backwards=True)
    return host_device() if target == "cpu" else emulated_device()


def function_of(text):
    return entry_points(parse(text, "case.mlir").root)[0]


def inputs_for(function):
    """Small whole numbers, so that most float arithmetic on them is exact in any order."""
    random = np.random.default_rng(0)
    types = [variable_type(p.type) or p.type for p in function.parameters]
    return [random.integers(-3, 5, type.shape).astype(type.dtype) for type in types]


def plan_of(text, target="cpu", inputs=None):
    function, recorder = function_of(text), Recorder(device_for(target))
    record(function, inputs_for(function) if inputs is None else inputs, recorder)
    return recorder.plan


def outcome_of(text, target="cpu", inputs=None):
    function = function_of(text)
    inputs = inputs_for(function) if inputs is None else inputs
    return execute(function, inputs, Recorder(device_for(target)))


def agreed_plan(text, target, inputs=None, tolerance=0.0):
    """The plan, after checking that it gives the reference's outputs and spares the inputs."""
    function, recorder = function_of(text), Recorder(device_for(target))
    inputs = inputs_for(function) if inputs is None else inputs
    originals = [np.array(array) for array in inputs]
    outputs = execute(function, inputs, recorder).outputs
    expected = reference.run(function, originals)
    assert recorder.plan.names == expected.names
    for name, actual, wanted in zip(expected.names, outputs, expected.outputs, strict=True):
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), name
        if actual.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, wanted, name)
        else:
            np.testing.assert_allclose(
                actual.astype(complex), wanted.astype(complex), tolerance, err_msg=name
            )
    for array, original in zip(inputs, originals, strict=True):
        np.testing.assert_array_equal(array, original)
    return recorder.plan


def kernel_names(plan):
    return [launch.kernel.name for launch in plan.launches]
