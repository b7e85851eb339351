"""Every op's C form against its NumPy form, and known answers for the corners."""

import ctypes
import itertools
import math
import shutil
import subprocess

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu.codegen.prelude import helpers_for
from ir.scalar import Signature, c_helpers, c_literal, c_type, convert
from ir.scalar.table import TABLE
from ir.types import bits_of, dtype_of, parse_type
from tests.gpu.emulation import compile_with_nvrtc

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INTEGERS = ["i1", "i4", "i8", "i32", "i48", "i64"]
FLOATS = ["bf16", "f32", "f64"]
PRELUDE = """#include <math.h>
#include <string.h>
#define INLINE static inline
INLINE float load_bf16(unsigned short b) { unsigned u = (unsigned)b << 16; float f; memcpy(&f, &u, 4); return f; }
INLINE unsigned short store_bf16(float f) { unsigned u; memcpy(&u, &f, 4); return f != f ? 0x7fc0 : (u + 0x7fff + (u >> 16 & 1)) >> 16; }
"""
BINARY_MATH = ("atan2", "copysign", "powf", "ipowi")


def apply(name, element, *operands, result=None, predicate=0, wide=False):
    signature = Signature(name, (element,) * len(operands), (result or element,), predicate)
    return signature.numpy(wide)(*(convert(np.array(x), element) for x in operands))[0]


def instances(name):
    """The operand types, result types and predicates with which to try an op."""
    dialect, op = name.split(".")
    ints, floats, product = INTEGERS, FLOATS, itertools.product
    if op == "bitcast":
        pairs = [
            ("i16", "bf16"),
            ("i32", "f32"),
            ("i64", "f64" if dialect == "arith" else "complex<f32>"),
        ]
        return [((a,), (b,)) for pair in pairs for a, b in (pair, pair[::-1])]
    if dialect == "complex":
        z = "complex<f32>"
        operands = {"create": ("f32", "f32"), "powi": (z, "i4")}.get(op, (z,))
        operands = (
            (z, z) if op in ("add", "sub", "mul", "div", "pow", "atan2", "eq", "neq") else operands
        )
        return [
            (
                operands,
                ("f32" if op in ("re", "im", "abs", "angle") else "i1" if "eq" in op else z,),
            )
        ]
    casts = {
        "sitofp": (ints, floats),
        "uitofp": (ints, floats),
        "fptosi": (floats, ints),
        "fptoui": (floats, ints),
    }
    casts |= dict.fromkeys(("extsi", "extui", "trunci"), (ints, ints))
    casts |= dict.fromkeys(("index_cast", "index_castui"), (ints, ["index"]))
    casts |= dict.fromkeys(("extf", "truncf", "convertf"), (floats, floats))
    if op in casts:
        return [((a,), (b,)) for a, b in product(*casts[op])]
    if op in ("cmpi", "cmpf"):
        types, count = (["i1", "i4", "i64"], 10) if op == "cmpi" else (["f32"], 16)
        return [((t, t), ("i1",), n) for t in types for n in range(count)]
    special = {
        "select": [(("i1", t, t), (t,)) for t in ("i4", "bf16")],
        "fpowi": [((t, "i32"), (t,)) for t in floats],
        "sincos": [((t,), (t, t)) for t in floats],
    }
    if op in special:
        return special[op]
    if op.endswith("_extended"):
        return [((t, t), (t, t if op.startswith("mul") else "i1")) for t in ints]
    arity = 1 if dialect == "math" or op in ("negf", "flush_denormals") else 2
    arity = 2 if op in BINARY_MATH else 3 if op in ("fma", "clampf") else arity
    types = ints if op.endswith("i") or op.startswith("ct") else floats
    return [((t,) * arity, ("i1" if op.startswith("is") else t,)) for t in types]


def corners(element):
    if element.startswith("complex"):
        return np.array([1.5 + 2j, -0.25 + 0.5j, -3 - 1j, 2, 0.75 - 4j], dtype_of(element))
    if parse_type(element).is_float:
        values = [
            0,
            -0.0,
            1,
            -1,
            0.5,
            -2.5,
            3,
            0.3,
            1 + 2**-8 + 2**-40,
            200.5,
            2.0**31,
            -1e19,
            1e-39,
        ]
        return convert(np.array([*values, math.inf, -math.inf, math.nan]), element)
    top = 2 ** (bits_of(element) - 1)
    return convert(np.array([0, 1, -1, 2, -3, 5, 7, 31, 64, top - 1, -top, top // 3]), element)


def in_registers(element):
    return np.float32 if element == "bf16" else dtype_of(element)


def c_function(number, signature):
    types = [c_type(element) for element in signature.operands + signature.results]
    parameters = ", ".join(f"{type} *p{n}" for n, type in enumerate(types))
    count = len(signature.operands)
    stores = (
        f"p{count + n}[i] = {text};"
        for n, text in enumerate(signature.c([f"p{n}[i]" for n in range(count)]))
    )
    return f"void f{number}(int n, {parameters}) {{ for (int i = 0; i < n; i++) {{ {' '.join(stores)} }} }}\n"


def compiled(code, folder):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    (folder / "ops.c").write_text(PRELUDE + c_helpers(code) + code)
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-ffp-contract=off", "ops.c", "-o", "ops.so", "-lm"],
        cwd=folder,
        check=True,
    )
    return ctypes.CDLL(str(folder / "ops.so"))


def test_c_and_numpy_forms_agree(tmp_path):
    names = [name for name in TABLE if not name.startswith("index.")]
    signatures = [Signature(name, *instance) for name in names for instance in instances(name)]
    library = compiled("".join(itertools.starmap(c_function, enumerate(signatures))), tmp_path)
    wrong = []
    for number, signature in enumerate(signatures):
        grid = [axis.ravel() for axis in np.meshgrid(*map(corners, signature.operands))]
        operands = [
            x.astype(in_registers(t)) for x, t in zip(grid, signature.operands, strict=True)
        ]
        results = [np.zeros(grid[0].size, in_registers(element)) for element in signature.results]
        library[f"f{number}"](
            grid[0].size, *(ctypes.c_void_p(x.ctypes.data) for x in operands + results)
        )
        for got, want, element in zip(
            results, signature.numpy()(*grid), signature.results, strict=True
        ):
            assert want.dtype == dtype_of(element), signature
            if not (same := agree(got, want, signature)).all():
                at = same.argmin()
                wrong.append((signature, [x[at] for x in grid], got[at], want[at]))
    assert not wrong, "\n".join(map(str, wrong))


def agree(got, want, signature):
    if got.dtype.kind not in "fc":
        return got == want
    is_exact = signature.name.startswith("arith.")
    tolerance = 0 if is_exact else 4 * float(ml_dtypes.finfo(want.dtype).eps)
    want = want.astype(got.dtype)
    same = np.isclose(got, want, tolerance, 1e-12 if got.dtype.kind == "c" else 0, equal_nan=True)
    return same & ((np.signbit(got) == np.signbit(want)) | np.isnan(want)) if is_exact else same


def test_literals_read_back(tmp_path):
    elements = [*INTEGERS, *FLOATS, "ui32", "ui64", "complex<f32>"]
    code = ""
    for n, element in enumerate(elements):
        stores = (f"p[{i}] = {c_literal(x, element)};" for i, x in enumerate(corners(element)))
        code += f"void f{n}({c_type(element)} *p) {{ {' '.join(stores)} }}\n"
    library = compiled(code, tmp_path)
    for n, element in enumerate(elements):
        want = corners(element).astype(in_registers(element))
        got = np.zeros_like(want)
        library[f"f{n}"](ctypes.c_void_p(got.ctypes.data))
        assert got.tobytes() == want.tobytes(), element


@given(
    st.sampled_from([2, 4, 8, 13, 32, 48, 64]),
    st.integers(-(2**63), 2**63 - 1),
    st.integers(-(2**63), 2**63 - 1),
)
def test_integers_agree_with_python(bits, a, b):
    def signed(x):
        return (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)

    sa, sb, ua, ub = signed(a), signed(b), a % 2**bits, b % 2**bits
    expected = {"addi": a + b, "muli": a * b, "maxui": max(ua, ub), "minsi": min(sa, sb)}
    if sb:
        quotient = abs(sa) // abs(sb) * (1 if (sa < 0) == (sb < 0) else -1)
        expected |= {"divsi": quotient, "remsi": sa - quotient * sb, "divui": ua // ub}
        expected |= {"floordivsi": sa // sb, "ceildivsi": -(-sa // sb), "ceildivui": -(-ua // ub)}
    for name, value in expected.items():
        assert apply(f"arith.{name}", f"i{bits}", a, b) == signed(value), name


def test_true_is_minus_one_when_signed():
    assert apply("arith.extsi", "i1", 1, result="i32") == -1
    assert apply("arith.extui", "i1", 1, result="i32") == 1
    assert apply("arith.cmpi", "i1", 1, 0, result="i1", predicate=2)


def test_extrema_treat_nan_and_zeros_as_ieee_says():
    assert np.isnan(apply("arith.maximumf", "f32", math.nan, 1.0))
    assert apply("arith.maxnumf", "f32", math.nan, 1.0) == 1
    for zeros in [(0.0, -0.0), (-0.0, 0.0)]:
        assert not np.signbit(apply("arith.maximumf", "f32", *zeros))
        assert np.signbit(apply("arith.minimumf", "f32", *zeros))


def test_narrowing_rounds_once():
    assert apply("arith.truncf", "f64", 1 + 2**-8 + 2**-40, result="bf16") == 1 + 2**-7


def test_a_wide_run_keeps_the_value_but_not_in_a_bitcast():
    third = np.float64(1 / 3)
    assert Signature("arith.truncf", ("f32",), ("f16",)).numpy(wide=True)(third) == [third]
    assert Signature("arith.bitcast", ("f32",), ("i32",)).numpy(wide=True)(third) == [0x3EAAAAAB]


@given(st.floats(-8, 8))
def test_erf_is_exact_to_the_last_bits(x):
    assert apply("math.erf", "f64", x) == pytest.approx(math.erf(x), rel=1e-15, abs=1e-320)


def test_nvrtc_accepts_the_c_forms():
    signatures = [
        Signature(name, *instances(name)[-1]) for name in TABLE if not name.startswith("index.")
    ]
    code = "".join(
        f"__device__ {c_function(number, signature)}" for number, signature in enumerate(signatures)
    )
    assert ".target sm_80" in compile_with_nvrtc(
        "\n".join([*helpers_for(code, "cuda"), code]), "sm_80"
    )
