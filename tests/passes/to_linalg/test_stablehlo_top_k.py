import numpy as np
import pytest

from ir.load import parse
from ir.types import dtype_of
from tests.ir.reference.frontends.calls import check_both_ways

FLOATS = [-np.inf, -0.0, -np.nan, 0.0, -2.0, np.inf, -1.0]


@pytest.mark.parametrize(
    ("element", "values", "order"),
    [
        *((element, FLOATS, [2, 5, 3, 1, 6, 4, 0]) for element in ("f32", "f64", "bf16")),
        ("i8", [-128, 3, -128, 127, 3], [3, 1, 4, 0, 2]),
        ("ui8", [0, 200, 3], [1, 2, 0]),
    ],
)
def test_no_element_is_skipped(element, values, order):
    type, indices = (f"tensor<{len(values)}x{name}>" for name in (element, "i32"))
    snapshot = parse(f"""func.func @f(%x: {type}) -> ({type}, {indices}) {{
      %v, %i = chlo.top_k(%x, k = {len(values)}) : {type} -> ({type}, {indices})
      return %v, %i : {type}, {indices} }}""")
    x = np.array(values, dtype_of(element))
    check_both_ways(snapshot, [x], [x[order], np.int32(order)])
