"""Run MLIR text on the reference."""

from ir.functions import entry_points
from ir.load import parse
from ir.reference import run


def function_of(text, name=None):
    return entry_points(parse(text).root, name)[0]


def execute(text, *inputs, **options):
    return run(function_of(text), inputs, **options)


def outputs(text, *inputs, **options):
    """The outputs as lists, after checking that none of their elements is unset."""
    execution = execute(text, *inputs, **options)
    assert all(mask is None for mask in execution.unset)
    return [output.tolist() for output in execution.outputs]
