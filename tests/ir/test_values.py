import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir.compare import same
from ir.errors import InputError
from ir.types import dtype_of, parse_type, tensor_type
from ir.values import format_value, parse_value, spell_value


@pytest.mark.parametrize(
    ("text", "type", "printed"),
    [
        ("2x3xf32=1,2,3,4,5,6.1", "tensor<?x3xf32>", "2x3xf32=[1 2 3][4 5 6.1]"),
        ("2x2xi32=[1 2][3 4]", "memref<2x2xi32>", "2x2xi32=[1 2][3 4]"),
        ("3xbf16=0.3", "tensor<3xbf16>", "3xbf16=0.3 0.3 0.3"),
        ("nan,-inf,-0", "tensor<?xf16>", "3xf16=nan -inf -0"),
        ("7", "!torch.int", "i64=7"),
        ("255", "i8", "i8=-1"),
        ("true", "i1", "i1=1"),
        ("1+2j", "complex<f32>", "complex<f32>=1+2j"),
    ],
)
def test_values_are_read_and_printed(text, type, printed):
    assert format_value(parse_value(text, parse_type(type))) == printed


def test_a_bare_shape_only_fixes_the_sizes():
    assert parse_value("8x5xf32", parse_type("tensor<?x5xf32>")) == (8, 5)


def test_long_values_are_cut_short():
    assert format_value(np.arange(6, dtype=np.int8), limit=2) == "6xi8=0 1 …"


@pytest.mark.parametrize(
    ("text", "type", "cause"),
    [
        ("2xf32=1,2,3", "tensor<2xf32>", "expected 1 or 2 numbers, found 3"),
        ("3xf32=1", "tensor<2xf32>", "its shape is [3]"),
        ("2xf16=1", "tensor<2xf32>", "its elements are f16"),
        ("1.5", "i32", "'1.5' is not a value of i32"),
        ("256", "i8", "256 is out of range for i8"),
        ("1", "tensor<?x?xf32>", "give the shape too"),
        ("@missing.npy", "f32", "No such file"),
    ],
)
def test_bad_values_are_refused(text, type, cause):
    with pytest.raises(InputError) as raised:
        parse_value(text, parse_type(type))
    assert cause in str(raised.value)


def test_a_file_is_converted_only_if_nothing_is_lost(tmp_path):
    path, type = tmp_path / "x.npy", parse_type("tensor<2xf32>")
    np.save(path, [0.5, 2.0])
    assert parse_value(f"@{path}", type).dtype == np.float32
    np.save(path, [0.1, 2.0])
    with pytest.raises(InputError, match="its elements are float64"):
        parse_value(f"@{path}", type)


def test_a_file_is_never_unpickled(tmp_path):
    np.save(tmp_path / "x.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(InputError, match="allow_pickle"):
        parse_value(f"@{tmp_path / 'x.npy'}", parse_type("tensor<2xf32>"))


@given(st.sampled_from(["f16", "bf16", "f32", "f64", "f8E5M2", "i8", "ui64"]), st.data())
def test_spelled_values_read_back(element, data):
    dtype = dtype_of(element)
    raw = data.draw(st.binary(min_size=6 * dtype.itemsize, max_size=6 * dtype.itemsize))
    array = np.frombuffer(raw, dtype).reshape(2, 3)
    assert same(parse_value(spell_value(array), tensor_type((2, 3), element)), array).all()
