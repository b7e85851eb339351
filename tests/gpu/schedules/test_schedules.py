"""Schedules on their own: strided views in, NumPy's answer in f64 or exact integers beside them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu.codegen.combiners import Combiner
from gpu.codegen.elements import value_type
from gpu.codegen.reduction import Operand, Reduction
from gpu.devices.host import host_device
from gpu.plan import View
from gpu.recorder import Recorder
from gpu.schedules import schedule
from ir.types import dtype_of
from tests.gpu.emulation import assert_nvrtc_accepts, compile_with_nvrtc, emulated_device

DEVICES = {"cpu": host_device, "cuda": emulated_device}
on_both = pytest.mark.parametrize("target", DEVICES)


def random(shape, element="f32", seed=0):
    """Small integers, so that any order of adding gives exactly the same."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype_of(element))


class Program:
    """One reduction. Each operand is a NumPy view with an axis for every loop."""

    def __init__(self, target, sizes, reduced):
        self.recorder = Recorder(DEVICES[target]())
        self.sizes, self.reduced = tuple(sizes), tuple(reduced)
        self.kept_shape = [1 if loop in reduced else size for loop, size in enumerate(sizes)]

    def operand(self, array, element):
        base = array
        while getattr(base, "base", None) is not None:
            base = base.base
        width = array.itemsize
        strides = tuple(step // width for step in np.broadcast_to(array, self.sizes).strides)
        offset = (array.ctypes.data - base.ctypes.data) // width
        view = View(self.recorder.upload(base).buffer, array.dtype, self.sizes, strides, offset)
        return Operand(view, element)

    def add(self, inputs, terms, combiner, element, start=0, in_place=False, is_product=False):
        """`terms` are C expressions of the inputs {0}, {1}, …"""

        def emit(values, prefix):
            names = [f"{prefix}{n}" for n in range(len(terms))]
            widened = [f"({value_type(element)}){value}" for value in values]
            pairs = zip(names, terms, strict=True)
            return [f"{value_type(element)} {n} = {t.format(*widened)};" for n, t in pairs], names

        def filled(shape, value):
            return self.operand(np.full(shape, value, dtype_of(element)), element)

        self.outputs = [filled(self.kept_shape, start if in_place else 77) for _ in terms]
        inits = self.outputs if in_place else [filled((), start) for _ in terms]
        operands = tuple(self.operand(*input) for input in inputs)
        combiners = (Combiner(combiner, element),) * len(terms)
        reduction = Reduction("k", "", 0, self.sizes, self.reduced, operands, tuple(inits), tuple(self.outputs), combiners, emit, is_product)  # fmt: skip
        assert schedule(reduction, self.recorder)
        return self

    def results(self):
        views = [output.view for output in self.outputs]
        dense = [View(v.buffer, v.dtype, tuple(self.kept_shape), v.strides) for v in views]
        return [self.recorder.read(view) for view in dense]

    @property
    def plan(self):
        return self.recorder.plan


def moments(target, x, axes, element="f32", **options):
    """The fused var_mean: two sums about a centre that differs from result to result."""
    program = Program(target, x.shape, axes)
    centre = random(program.kept_shape, "f64", seed=1)
    terms = ["{0} - {1}", "({0} - {1}) * ({0} - {1})"]
    program.add([(x, element), (centre, "f64")], terms, "arith.addf", "f64", 5, **options)
    centred = x.astype(np.float64) - centre
    return program, [5 + (centred**power).sum(tuple(axes), keepdims=True) for power in (1, 2)]


LAYOUTS = {
    "columns": ((40, 30, 384), (0, 1)),
    "wide columns": ((19, 1100), (0,)),
    "three channels": ((90, 60, 3), (0, 1)),
    "prime rows of three": ((1009, 3), (0,)),
    "rows": ((37, 768), (1,)),
    "odd rows": ((9, 2500 + 1), (1,)),
    "tiny rows": ((700, 5), (1,)),
    "nchw": ((4, 6, 20, 28), (0, 2, 3)),
    "nchw with small images": ((33, 5, 7, 7), (0, 2, 3)),
    "middle": ((3, 200, 24), (1,)),
    "vector": ((300_007,), (0,)),
}


@on_both
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(target, layout):
    shape, axes = LAYOUTS[layout]
    program, expected = moments(target, random(shape), axes)
    np.testing.assert_array_equal(program.results(), expected)
    assert len(program.plan.launches) <= 2


@st.composite
def strided_arrays(draw):
    """Sliced, reversed and transposed views of 1,024 to 40,000 elements."""
    shape = draw(st.lists(st.sampled_from([1, 2, 3, 4, 7, 8, 16, 33]), max_size=3))
    least = math.ceil(1024 / math.prod(shape))
    long = draw(st.sampled_from([2, 5, 8, 64, 100, 1024, 4099]).filter(lambda n: n >= least))
    shape.insert(draw(st.integers(0, len(shape))), max(2, min(long, 40 * least)))
    element = draw(st.sampled_from(["f32", "bf16", "f16", "f64", "i8"]))
    cuts = [draw(st.sampled_from([(0, 1)] * 4 + [(1, 1), (8, 1), (0, 2), (0, -1)])) for _ in shape]
    whole = random(
        [skip + n * abs(step) for n, (skip, step) in zip(shape, cuts, strict=True)], element
    )
    view = whole[tuple(slice(skip or None, None, step) for skip, step in cuts)]
    view = view.transpose(draw(st.permutations(range(len(shape)))))
    long_axes = [axis for axis, size in enumerate(view.shape) if size > 1]
    return view, sorted(draw(st.sets(st.sampled_from(long_axes), min_size=1))), element


@on_both
@settings(max_examples=settings().max_examples // 2)
@given(case=strided_arrays(), in_place=st.booleans())
def test_any_view_and_any_axes(target, case, in_place):
    program, expected = moments(target, *case, in_place=in_place)
    np.testing.assert_array_equal(program.results(), expected)


@on_both
@pytest.mark.parametrize("axis", [0, 1])
def test_a_maximum_keeps_nan_and_infinity(target, axis):
    x = -np.abs(random((45, 70))) - 1
    x[3, 69], x[44, 5] = np.nan, np.inf
    program = Program(target, x.shape, [axis])
    program.add([(x, "f32")], ["{0}"], "arith.maximumf", "f32", -np.inf)
    np.testing.assert_array_equal(program.results()[0], x.max(axis, keepdims=True))


@on_both
def test_integers_wrap(target):
    x = random((3, 999), "i8") * 2 + 1
    program = Program(target, x.shape, [1]).add([(x, "i8")], ["{0}"], "arith.muli", "i8", 1)
    np.testing.assert_array_equal(program.results()[0], x.prod(1, np.int8, keepdims=True))


@on_both
@pytest.mark.parametrize(("shape", "element"), [((2_000_000, 1), "f32"), ((60_000, 32), "f32"), ((9000, 1), "bf16")])  # fmt: skip
def test_a_long_sum_is_accurate_to_the_last_place(target, shape, element):
    x = np.random.default_rng(0).normal(1000, 1, shape).astype(dtype_of(element))
    program = Program(target, shape, [0]).add([(x, element)], ["{0}"], "arith.addf", element)
    exact = x.astype(np.float64).sum(0, keepdims=True)
    last_place = {"f32": 2.0**-23, "bf16": 2.0**-7}[element]
    np.testing.assert_allclose(program.results()[0].astype(np.float64), exact, rtol=last_place)


def windows(image, size, stride):
    """NCHW as (n, 1, y, x, c, dy, dx)."""
    view = np.lib.stride_tricks.sliding_window_view(image, (size, size), (2, 3))
    return view[:, :, ::stride, ::stride].transpose(0, 2, 3, 1, 4, 5)[:, None]


def products():
    """Each is two factors, the reduced loops and the result's element type."""
    yield "plain", random((70, 1, 150)), random((150, 37), seed=1).T[None], [2], "f32"
    yield "transposed", random((33, 300)).T[:, None], random((5, 33), seed=1)[None], [2], "f32"
    yield "batched", random((2, 9, 1, 20), "f64"), random((2, 1, 66, 20), "f64", 1), [3], "f64"
    yield "widened", random((13, 1, 40), "i8") * 14, random((1, 17, 40), "i8", 1) * 14, [2], "i32"
    yield "bf16", random((8, 1, 40), "bf16"), random((1, 8, 40), "bf16", 1), [2], "f32"
    yield "by a vector", random((50, 60)), random((1, 60), seed=1), [1], "f32"
    filters = random((1, 6, 1, 1, 3, 3, 3), seed=1)
    yield "convolution", windows(random((2, 3, 13, 15)), 3, 2), filters, [4, 5, 6], "f32"


def multiply(target, left, right, reduced, element):
    names = {"float32": "f32", "float64": "f64", "int8": "i8", "bfloat16": "bf16"}
    program = Program(target, np.broadcast_shapes(left.shape, right.shape), reduced)
    inputs = [(factor, names[factor.dtype.name]) for factor in (left, right)]
    return program.add(inputs, ["{0} * {1}"], "arith.addf" if "f" in element else "arith.addi", element, 3, True, True)  # fmt: skip


@on_both
@pytest.mark.parametrize("case", list(products()), ids=lambda case: case[0])
def test_products(target, case):
    _, left, right, reduced, _ = case
    product = left.astype(np.float64) * right.astype(np.float64)
    (result,) = multiply(target, *case[1:]).results()
    np.testing.assert_array_equal(result, 3 + product.sum(tuple(reduced), keepdims=True))


def test_nvrtc_accepts_the_cuda_text():
    programs = [moments("cuda", random(LAYOUTS[name][0], "bf16"), LAYOUTS[name][1], "bf16")[0] for name in ("columns", "rows")]  # fmt: skip
    programs += [multiply("cuda", *case[1:]) for case in products() if case[0] in ("widened", "convolution")]  # fmt: skip
    assert_nvrtc_accepts(kernel for program in programs for kernel in program.plan.kernels)


@pytest.mark.parametrize("layout", ["columns", "nchw"])
def test_cuda_loads_sixteen_bytes_at_once_and_splits_few_results(layout):
    shape, axes = LAYOUTS[layout]
    main, _finish = moments("cuda", random((shape[0] * 20, *shape[1:])), axes)[0].plan.kernels
    ptx = compile_with_nvrtc(main.text, "sm_90")
    assert "ld.global.nc.v4." in ptx and "shfl.sync" in ptx and ".local" not in ptx
    assert main.grid > 50


@on_both
@pytest.mark.parametrize(("element", "depth"), [("f32", 700), ("f32", 6000), ("f16", 800)])
def test_the_order_in_which_a_product_adds(target, element, depth):
    dtype = dtype_of(element)
    left, right = np.ones((), dtype), np.full((1, 5, depth), 0.3, dtype)
    program = Program(target, (5, 5, depth), [2])
    program.add([(left, element), (right, element)], ["{0} * {1}"], "arith.addf", element, is_product=True)  # fmt: skip
    (result,) = np.unique(program.results()[0])
    in_order, exact = np.cumsum(right[0, 0])[-1], depth * float(right[0, 0, 0])
    if depth <= 4096:
        assert result == in_order != dtype.type(exact)
    else:
        assert abs(result - exact) < abs(in_order - exact) / 5
