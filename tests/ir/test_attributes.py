import numpy as np
import pytest

from ir.errors import Unsupported
from ir.load import parse
from ir.types import parse_type


def constant(literal, type, tail=""):
    return parse(f"%0 = arith.constant {literal} : {type}\n{tail}").ops[1].attributes["value"]


@pytest.mark.parametrize("count", [0, 1, 3, 200])
@pytest.mark.parametrize("element", ["f32", "bf16", "f8E5M2", "f64", "i4", "i64", "index", "i1"])
def test_dense_elements_decode_in_every_printed_form(element, count):
    type = parse_type(f"tensor<{count}x{element}>")
    values = (np.arange(count) % 7 - 3).astype(type.dtype)
    spell = (lambda v: repr(float(v))) if type.is_float else (lambda v: str(v).lower())
    decoded = constant(f"dense<[{', '.join(map(spell, values))}]>", type)
    assert decoded.dtype == type.dtype
    assert decoded.tolist() == values.tolist()


def test_special_floats_and_huge_splats():
    assert constant("dense<[0xFF80, 1.0]>", "tensor<2xbf16>").tolist() == [-np.inf, 1.0]
    assert constant("dense<2.0>", "tensor<1000000x1000000xf32>")[-1, -1] == 2


def test_resources():
    blob = '{-# dialect_resources: {builtin: {r: "0x040000000000803F00000040"}} #-}'
    assert constant("dense_resource<r>", "tensor<2xf32>", blob).tolist() == [1, 2]
    with pytest.raises(Unsupported, match="not in the file"):
        constant("dense_resource<__elided__>", "tensor<2xf32>")
