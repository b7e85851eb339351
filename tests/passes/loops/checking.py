"""Run pipelines on MLIR text, and compare what the programs compute."""

from importlib.resources import files

import numpy as np

from ir import reference
from ir.functions import entry_points
from ir.load import parse
from passes.pipeline import parse_pipeline
from workbench.trace import Trace


def run_passes(text, pipeline):
    """The steps of the pipeline, none of which may fail."""
    steps = list(Trace(parse(text), parse_pipeline(pipeline)))[1:]
    for step in steps:
        assert step.error is None, f"{step.error}\n{text}"
    return steps


def messages(step, kind):
    return [remark.message for remark in step.remarks if remark.kind == kind]


def outputs(snapshot, shapes=None):
    """What each function gives on small whole numbers, which every order of sums adds alike."""
    found = []
    for function in entry_points(snapshot.root):
        random = np.random.default_rng(0)
        inputs = []
        for number, parameter in enumerate(function.parameters):
            declared = [7 if size is None else size for size in parameter.type.shape]
            shape = shapes[number] if shapes else declared
            inputs.append(random.integers(1, 9, shape).astype(parameter.type.dtype))
        execution = reference.run(function, inputs)
        found += zip(execution.outputs, execution.unset, strict=True)
    return found


def assert_same_values(before, after, shapes=None):
    """`after` sets every element that `before` sets, to the same value."""
    pairs = zip(outputs(before, shapes), outputs(after, shapes), strict=True)
    for (expected, was_unset), (actual, is_unset) in pairs:
        context = f"{before.text}\n{after.text}"
        counts = np.ones(expected.shape, bool) if was_unset is None else ~was_unset
        assert actual.shape == expected.shape, context
        assert is_unset is None or not (is_unset & counts).any(), context
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual[counts], expected[counts], 1e-5, err_msg=context)
        else:
            np.testing.assert_array_equal(actual[counts], expected[counts], err_msg=context)


def places(snapshot, name):
    """For each op of that name, its loop depth and its first result's shape."""
    return [(depth(op), op.results[0].type.shape) for op in snapshot.ops if op.name == name]


def depth(op):
    return sum(ancestor.name in ("scf.for", "scf.forall") for ancestor in op.ancestors())


def example(name):
    """The text of a shipped example."""
    return (files("tutorials") / "examples" / f"{name}.mlir").read_text()
