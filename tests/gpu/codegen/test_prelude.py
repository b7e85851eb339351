"""The C that stands in for libm and for the narrow float types."""

import math

import numpy as np
import pytest

from ir.types import bits_of, dtype_of
from tests.gpu.lower.running import outcome_of

NARROW = [
    "f16",
    "bf16",
    "f8E4M3FN",
    "f8E5M2",
    "f8E4M3FNUZ",
    "f8E5M2FNUZ",
    "f8E4M3B11FNUZ",
    "f8E4M3",
    "f8E3M4",
    "f8E8M0FNU",
    "f6E2M3FN",
    "f6E3M2FN",
    "f4E2M1FN",
]
SPECIAL = np.array(
    [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, 1e-45, -1e-40, 3e38, -3e38], np.float32
)


def mapped(cases):
    """Apply each op to its array, in one program."""
    signature = ", ".join(f"%a{n}: tensor<?x{source}>" for n, (_, source, _, _) in enumerate(cases))
    results = [f"tensor<?x{target}>" for _, _, target, _ in cases]
    lines = [
        f"%r{n} = {op} %a{n} : tensor<?x{source}>"
        + ("" if source == target else f" to {results[n]}")
        for n, (op, source, target, _) in enumerate(cases)
    ]
    names, types = ", ".join(f"%r{n}" for n in range(len(cases))), ", ".join(results)
    text = "\n".join(
        [f"func.func @f({signature}) -> ({types}) {{", *lines, f"return {names} : {types} }}"]
    )
    return outcome_of(text, "cpu", [array for *_, array in cases]).outputs


def assert_same_floats(actual, expected, what):
    actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected, what)
    np.testing.assert_array_equal(
        np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]), what
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_narrow_floats_convert_as_ml_dtypes_does():
    cases = []
    for element in NARROW:
        dtype = dtype_of(element)
        codes = np.arange(2 ** bits_of(element), dtype=f"u{dtype.itemsize}").view(dtype)
        exact = np.sort(codes.astype(np.float64))
        ties = np.append(
            (exact[1:] + exact[:-1]) / 2, np.nanmax(exact[exact < np.inf]) * np.linspace(1, 2, 65)
        ).astype(np.float32)
        near = np.concatenate(
            [
                exact.astype(np.float32),
                ties,
                np.nextafter(ties, np.inf),
                np.nextafter(ties, -np.inf),
                SPECIAL,
            ]
        )
        cases += [("arith.extf", element, "f32", codes), ("arith.truncf", "f32", element, near)]
    for (op, source, target, array), actual in zip(cases, mapped(cases), strict=True):
        assert_same_floats(
            actual, array.astype(dtype_of(target)), f"{op} from {source} to {target}"
        )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_vectorised_functions_stay_within_two_units_in_the_last_place():
    exact = {"exp": np.exp, "log": np.log, "tanh": np.tanh, "erf": np.vectorize(math.erf)}
    spread = np.arange(0, 2**32, 40_009, dtype=np.uint32).view(np.float32)
    values = np.concatenate([SPECIAL, spread, np.linspace(-5, 5, 100_001, dtype=np.float32)])
    outputs = mapped([(f"math.{name}", "f32", "f32", values) for name in exact])
    for (name, function), actual in zip(exact.items(), outputs, strict=True):
        wanted = function(values.astype(np.float64))
        rounded = wanted.astype(np.float32)
        special = ~np.isfinite(rounded) | (wanted == 0)
        assert_same_floats(actual[special], rounded[special], name)
        assert np.max(abs(actual - wanted)[~special] / abs(np.spacing(rounded[~special]))) < 2, name
