import numpy as np
import pytest

from tests.ir.reference.frontends.calls import check_both_ways, f32, generic_call, i32

X = f32([[1, 2, 4], [-3, 0, 6]])
IMAGE = f32(np.arange(9)).reshape(1, 3, 3, 1)
ZERO = np.float32(0)
SLIDE = "stride = array<i64: 2, 2>, pad = array<i64: 1, 0, 1, 0>"
CONV = f"{{{SLIDE}, dilation = array<i64: 1, 1>, acc_type = f32}}"
POOL = f"{{{SLIDE}, kernel = array<i64: 2, 2>, acc_type = f32}}"
TAPS = f32([0, 1, 3, 4])


def image(*values):
    return f32(values).reshape(1, 2, 2, -1)


CASES = [
    ("sub", "", [X, X[:1]], X - X[:1]),
    ("mul", "", [i32([5, -5]), i32([3, 3]), np.int8(1)], i32([8, -7])),
    ("intdiv", "", [i32([7, -7]), i32([2, 2])], i32([3, -3])),
    ("arithmetic_right_shift", "{round = true}", [i32([7, -7, 5]), i32([1, 2, 0])], i32([4, -2, 5])),
    ("negate", "", [np.int8([-128, 5]), np.int8(0), np.int8(0)], np.int8([127, -5])),
    ("cast", "", [f32([0.5, 1.5, -2.7, 1e20])], i32([0, 2, -3, 2**31 - 1])),
    ("clamp", "{min_val = 0.0 : f32, max_val = 3.0 : f32}", [X], X.clip(0, 3)),
    ("maximum", "{nan_mode = #tosa.nan_mode<IGNORE>}", [f32([np.nan]), f32([1])], f32([1])),
    ("sigmoid", "", [X], 1 / (1 + np.exp(-X))),
    ("reduce_sum", "{axis = 1 : i32}", [X], f32([[7], [3]])),
    ("reduce_max", "{axis = 0 : i32}", [f32([-np.inf, -np.inf])], f32([-np.inf])),
    ("argmax", "{axis = 0 : i32}", [X], i32([0, 0, 1])),
    ("reshape", "", [X, [3, 2]], X.reshape(3, 2)),
    ("transpose", "{perms = array<i32: 1, 0>}", [X], X.T),
    ("slice", "", [X, [1, 1], [1, 2]], X[1:, 1:]),
    ("tile", "", [X, [1, 2]], np.hstack([X, X])),
    ("pad", "", [X, [0, 1, 2, 0], np.float32(9)], np.pad(X, [(0, 1), (2, 0)], constant_values=9)),
    ("gather", "", [X[None], i32([[1, 1, 0]])], X[None, [1, 1, 0]]),
    ("matmul", "", [X[None], X.T[None], ZERO, ZERO], (X @ X.T)[None]),
    ("conv2d", CONV, [IMAGE, TAPS.reshape(1, 2, 2, 1), f32([1]), ZERO, ZERO], image(1, 12, 28, 59)),
    ("depthwise_conv2d", CONV, [IMAGE, image(0, 0, 1, 0, 3, 0, 4, 1).reshape(2, 2, 1, 2), f32([0, 0]), ZERO, ZERO], image(0, 0, 11, 2, 27, 6, 58, 8)),
    ("max_pool2d", POOL, [-IMAGE], image(0, -1, -3, -4)),
    ("avg_pool2d", POOL, [IMAGE, ZERO, ZERO], image(0, 1.5, 4.5, 6)),
]  # fmt: skip


@pytest.mark.parametrize(("name", "rest", "inputs", "expected"), CASES, ids=[c[0] for c in CASES])
def test_an_op_gives_the_same_directly_and_lowered(name, rest, inputs, expected):
    check_both_ways(*generic_call(f"tosa.{name}", rest, inputs, [expected]), [expected])
