import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir import reference
from ir.functions import entry_points
from ir.load import parse
from ir.structured import structured
from ir.types import dtype_of
from passes.base import apply
from passes.var_mean import FuseVarMean
from tests.iree_oracle import run_with_iree
from tests.passes.var_mean_programs import VarMean
from workbench.trace import Trace

EPSILON = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-23, "f64": 2**-52}


def fused(program):
    outcome = apply(FuseVarMean(), parse(str(program)))
    assert [remark.kind for remark in outcome.remarks] == ["applied"]
    return outcome.after


def run(snapshot, x):
    (function,) = entry_points(snapshot.root)
    outputs = reference.run(function, [x] * len(function.parameters)).outputs
    return [output.astype(np.float64) for output in outputs]


def reductions(snapshot):
    return [view for view in map(structured, snapshot.ops) if view and view.reductions]


def normal(shape, element="f32", mean=0.0):
    return (np.random.default_rng(0).standard_normal(shape) + mean).astype(dtype_of(element))


@st.composite
def programs(draw):
    shape = tuple(draw(st.lists(st.integers(1, 4), min_size=1, max_size=4)))
    axes = draw(st.sets(st.sampled_from(range(len(shape))), min_size=1))
    flags = {
        name: draw(st.booleans())
        for name in ("keepdim", "dynamic", "reciprocal", "commuted", "unfused")
    }
    square = draw(st.sampled_from(["arith.mulf %d, %d", "math.powf %d, %two"]))
    return VarMean(
        shape, tuple(sorted(axes)), draw(st.sampled_from(list(EPSILON))), square=square, **flags
    )


@settings(max_examples=100)
@given(programs())
def test_every_spelling_reads_the_data_once_and_is_right(program):
    after = fused(program)
    data = entry_points(after.root)[0].parameters[0].value
    assert len([op for op in data.users if op.dialect == "linalg"]) == 1
    x = normal(program.shape, program.element, mean=3)
    exact, options = x.astype(np.longdouble), {"axis": program.axes, "keepdims": program.keepdim}
    variance, mean = run(after, x)
    tolerance = max(2 * EPSILON[program.element], 1e-13)
    np.testing.assert_allclose(
        variance, exact.var(**options), rtol=tolerance, atol=1e-7 * (program.element == "f16")
    )
    np.testing.assert_allclose(mean, exact.mean(**options), rtol=tolerance)


@pytest.mark.parametrize("mean", [1e3, 1e5])
@pytest.mark.parametrize("first", [None, 0.0, 1e9])
@pytest.mark.parametrize(("element", "rtol"), [("f32", 2**-23), ("f64", 1e-13)])
def test_a_large_mean_or_a_stray_first_element_costs_no_accuracy(element, rtol, first, mean):
    x = normal(1_000_003, element, mean)
    x[0] = x[0] if first is None else first
    exact = x.astype(np.longdouble)
    variance, average = run(fused(VarMean(x.shape, (0,), element)), x)
    np.testing.assert_allclose([variance, average], [exact.var(), exact.mean()], rtol=rtol)


@pytest.mark.parametrize("element", ["f32", "f64"])
@given(value=st.floats(-1e6, 1e6), size=st.integers(1, 300))
def test_constant_data_never_has_a_negative_variance(element, value, size):
    variance, _ = run(
        fused(VarMean((size,), (0,), element)), np.full(size, value, dtype_of(element))
    )
    assert 0 <= variance <= (value * 1e-14) ** 2


def test_an_f16_mean_survives_a_sum_that_would_overflow():
    variance, mean = run(
        fused(VarMean((2048,), (0,), "f16")), np.tile(np.float16([999, 1001]), 1024)
    )
    assert (variance, mean) == (1, 1000)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("correction", [0, 1, 2, 5])
@pytest.mark.parametrize(
    "column",
    [[], [3], [1, 3], [np.inf, 1], [1, np.inf], [-np.inf, np.inf], [np.nan, 1], [1, np.nan], [-np.inf], [1e200, -1e200]],
    ids=str,
)  # fmt: skip
def test_edge_cases_give_what_the_original_gave(column, correction, dynamic):
    x = np.array(column, np.float64).reshape(-1, 1).repeat(2, axis=1)
    program = VarMean(x.shape, (0,), "f64", correction, dynamic=dynamic)
    np.testing.assert_array_equal(run(fused(program), x), run(parse(str(program)), x))


SQUARE = str(VarMean((6, 6), (0,)))
ROW, COLUMN = "affine_map<(d0, d1) -> (d0)>", "affine_map<(d0, d1) -> (d1)>"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("ins(%x : ", "ins(%y : ", "which sums different data"),
        (f'{COLUMN}], iterator_types = ["reduction", "parallel"]', f'{ROW}], iterator_types = ["parallel", "reduction"]', "groups the data differently, over axes [1]"),
        (f"{COLUMN}, {COLUMN}", f"{ROW}, {COLUMN}", "is read at another group's index"),
        ("ins(%zero ", "ins(%one ", "is not known to be zero"),
        ("%count = arith.constant 6.0", "%count = arith.constant 5.0", "adds 6 elements, and is not known to be divided by that"),
        ("%count = arith.constant 6.0", "%count = arith.constant 6.000001", "not known to be divided by that"),
        ("arith.divf %in0, %count", "arith.divf %count, %in0", "the centre is not the mean"),
        ("arith.divf %in0, %count", "math.sqrt %in0", "the centre is not the mean"),
        ("arith.addf %out0, %in0", "arith.maximumf %out0, %in0", "the centre is not the mean"),
        ("%s = arith.mulf %d, %d", "%e = arith.subf %in0, %one : f32\n%s = arith.mulf %d, %e", "two different differences"),
        ("iterator_types", "irwb.compute_at = 1, iterator_types", "has irwb.compute_at"),
    ],
)  # fmt: skip
def test_near_misses_are_declined_with_the_reason(old, new, reason):
    assert old in SQUARE
    before = parse(SQUARE.replace(old, new, 1))
    outcome = apply(FuseVarMean(), before)
    assert outcome.after is before
    ((kind, message),) = [(remark.kind, remark.message) for remark in outcome.remarks]
    assert kind == "declined" and reason in message


def test_a_run_time_count_of_the_wrong_axis_is_declined():
    text = str(VarMean((3, 4), (0,), dynamic=True)).replace("%p0, %n0", "%p0, %n1")
    (remark,) = apply(FuseVarMean(), parse(text)).remarks
    assert "a run-time number of elements" in remark.message


TORCH_NORM = """
func.func @f(%x: !torch.vtensor<[N,4,6],f32>) -> !torch.vtensor<[N,4,6],f32> {
  %none = torch.constant.none
  %two = torch.constant.int 2
  %six = torch.constant.int 6
  %eps = torch.constant.float 1.0e-5
  %no = torch.constant.bool false
  %last = torch.prim.ListConstruct %six : (!torch.int) -> !torch.list<int>
  %y = OP, %none, %none, %eps, %no : !torch.vtensor<[N,4,6],f32>, TYPE, !torch.none, !torch.none, !torch.float, !torch.bool -> !torch.vtensor<[N,4,6],f32>
  return %y : !torch.vtensor<[N,4,6],f32>
}"""
LAYER_NORM = TORCH_NORM.replace("OP", "torch.aten.layer_norm %x, %last").replace(
    "TYPE", "!torch.list<int>"
)
GROUP_NORM = TORCH_NORM.replace("OP", "torch.aten.group_norm %x, %two").replace(
    "TYPE", "!torch.int"
)
STABLEHLO = """
func.func @f(%x: tensor<3x4x6xf32>) -> tensor<3x4x6xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %n = stablehlo.constant dense<18.0> : tensor<4xf32>
  %s = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0, 2] : (tensor<3x4x6xf32>, tensor<f32>) -> tensor<4xf32>
  %m = stablehlo.divide %s, %n : tensor<4xf32>
  %b = stablehlo.broadcast_in_dim %m, dims = [1] : (tensor<4xf32>) -> tensor<3x4x6xf32>
  %d = stablehlo.subtract %x, %b : tensor<3x4x6xf32>
  %q = stablehlo.multiply %d, %d : tensor<3x4x6xf32>
  %t = stablehlo.reduce(%q init: %zero) applies stablehlo.add across dimensions = [0, 2] : (tensor<3x4x6xf32>, tensor<f32>) -> tensor<4xf32>
  %v = stablehlo.broadcast_in_dim %t, dims = [1] : (tensor<4xf32>) -> tensor<3x4x6xf32>
  %y = stablehlo.divide %d, %v : tensor<3x4x6xf32>
  return %y : tensor<3x4x6xf32>
}"""


@pytest.mark.parametrize("first", ["", "to-linalg,linalg-fuse-elementwise-ops,"])
@pytest.mark.parametrize(
    "text",
    [LAYER_NORM.replace("N,", "3,"), LAYER_NORM.replace("N,", "?,"), GROUP_NORM.replace("N,", "3,"), STABLEHLO],
    ids=["layer norm", "dynamic layer norm", "group norm", "batch norm"],
)  # fmt: skip
def test_norms_whose_mean_has_other_users(tmp_path, text, first):
    (tmp_path / "f.mlir").write_text(text)
    step = Trace.open(tmp_path / "f.mlir", f"{first}fuse-var-mean")[-1]
    assert len(reductions(step.before)) > 1 and len(reductions(step.after)) == 1
    x = normal((3, 4, 6))
    np.testing.assert_allclose(run(step.after, x), run(step.before, x), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["batch_norm_dump", "torch_var_mean"])
def test_the_shared_cases(shared, name):
    step = Trace.open(shared / "cases" / f"{name}.mlir", "fuse-var-mean")[-1]
    assert len(reductions(step.after)) == 1


@pytest.mark.parametrize("dynamic", [False, True])
def test_iree_compiles_the_result_and_agrees(dynamic):
    x = normal((50, 8, 30), mean=1e4)
    after = fused(VarMean(x.shape, (0, 2), correction=1, keepdim=True, dynamic=dynamic))
    np.testing.assert_allclose(
        run_with_iree(after.text, "stats", [x, x]), run(after, x), rtol=2**-23
    )


ON_TENSORS = """
func.func @f(%x: tensor<3x4xf32>) -> tensor<3xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %four = arith.constant dense<4.0> : tensor<3xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<3x4xf32>) outs(%zeros : tensor<3xf32>) dimensions = [1]
  %mean = arith.divf %sum, %four : tensor<3xf32>
  %c = linalg.broadcast ins(%mean : tensor<3xf32>) outs(%x : tensor<3x4xf32>) dimensions = [1]
  TERM
  %squares = linalg.reduce { arith.addf } ins(%term : tensor<3x4xf32>) outs(%zeros : tensor<3xf32>) dimensions = [1]
  return %squares : tensor<3xf32>
}"""


def with_term(lines):
    return ON_TENSORS.replace("TERM", "\n".join(f"{n} : tensor<3x4xf32>" for n in lines.split(";")))


@pytest.mark.parametrize(
    "lines",
    [
        "%d = arith.subf %x, %c; %term = arith.mulf %d, %d",
        "%n = arith.negf %c; %d = arith.addf %n, %x; %term = arith.mulf %d, %d",
        "%d = arith.subf %x, %c; %a = math.absf %d; %term = arith.mulf %a, %a",
    ],
)
def test_other_spellings_of_a_squared_distance(lines):
    x = normal((3, 4), mean=3)
    after = fused(with_term(lines))
    assert len(reductions(after)) == 1
    np.testing.assert_allclose(run(after, x)[0], 4 * x.astype(np.float64).var(axis=1), rtol=1e-6)


@pytest.mark.parametrize(
    ("lines", "reasons"),
    [
        ("%s = arith.mulf %d, %d; %term = arith.mulf %s, %x", ["scaled or weighted"]),
        ("%a = math.absf %d; %term = arith.mulf %a, %d", []),
    ],
)
def test_a_term_that_is_not_just_the_square_is_left_alone(lines, reasons):
    before = parse(with_term(f"%d = arith.subf %x, %c; {lines}"))
    outcome = apply(FuseVarMean(), before)
    assert outcome.after is before
    assert all(r in remark.message for r, remark in zip(reasons, outcome.remarks, strict=True))


def test_a_sum_that_stays_for_its_other_results_is_noted():
    both = """%sum, %top = linalg.reduce ins(%x, %x : tensor<3x4xf32>, tensor<3x4xf32>)
      outs(%zeros, %zeros : tensor<3xf32>, tensor<3xf32>) dimensions = [1]
      (%a: f32, %b: f32, %s: f32, %t: f32) {
        %add = arith.addf %a, %s : f32
        %max = arith.maximumf %b, %t : f32
        linalg.yield %add, %max : f32, f32
      } //"""
    text = with_term("%d = arith.subf %x, %c; %term = arith.mulf %d, %d").replace("%sum =", both)
    text = text.replace(
        "return %squares", "%r = arith.addf %squares, %top : tensor<3xf32> return %r"
    )
    applied, note = apply(FuseVarMean(), parse(text)).remarks
    assert applied.kind == "applied" and "still reads the data" in note.message


def test_its_own_result_is_left_alone_without_a_remark():
    assert not apply(FuseVarMean(), fused(SQUARE)).remarks


def test_a_running_value_that_only_starts_at_the_mean_is_not_the_mean():
    running = """%last, %squares = linalg.reduce ins(%x, %x : tensor<3x4xf32>, tensor<3x4xf32>)
      outs(%mean, %zeros : tensor<3xf32>, tensor<3xf32>) dimensions = [1]
      (%a: f32, %b: f32, %previous: f32, %total: f32) {
        %d = arith.subf %a, %previous : f32
        %square = arith.mulf %d, %d : f32
        %add = arith.addf %total, %square : f32
        linalg.yield %a, %add : f32, f32
      } //"""
    before = parse(ON_TENSORS.replace("TERM", "").replace("%squares =", running))
    outcome = apply(FuseVarMean(), before)
    assert outcome.after is before and "the centre is not the mean" in outcome.remarks[0].message
