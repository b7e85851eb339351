import numpy as np
import pytest

from benchmarks.mutants.builder import Builder
from ir.load import parse
from passes.pipeline import parse_pipeline
from workbench.backends import execute
from workbench.trace import Trace

SPECIAL = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 3e38, -2.5])


@pytest.mark.parametrize("pipeline", ["", "reorder-exprs{inline=true},lower-compute-at"])
@pytest.mark.parametrize("op", ["arith.maximumf", "arith.minimumf"])
def test_keys_keep_nan_and_the_sign_of_zero(op, pipeline):
    """Each row holds one special value, and somewhere another."""
    rows, columns = len(SPECIAL) ** 2, 301
    x = np.repeat(SPECIAL, len(SPECIAL))[:, None] * np.ones(columns, np.float32)
    x[np.arange(rows), np.arange(rows) * 7 % columns] = np.tile(SPECIAL, len(SPECIAL))
    b = Builder("f32", i=rows, j=columns)
    data, start = b.argument("ij"), b.argument("i")
    extremum = b.map([b.map([data], "arith.negf %in0")], f"{op} %out0, %in0", into=start)
    snapshot = Trace(parse(b.finish(extremum)), parse_pipeline(pipeline))[-1].after
    inputs = [x, -x[:, -1]]
    result, wanted = (execute(snapshot, None, inputs, name) for name in ("cpu", "reference"))
    assert any("key_of_float" in kernel.source for kernel in result.plan.kernels)
    np.testing.assert_array_equal(result.outputs, wanted.outputs)
    numbers = ~np.isnan(wanted.outputs)
    assert (np.signbit(result.outputs) == np.signbit(wanted.outputs))[numbers].all()
