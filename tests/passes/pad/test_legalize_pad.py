from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu import lower
from gpu.recorder import Recorder
from ir.errors import Fault, InputError
from ir.functions import entry_points
from ir.load import load, parse
from ir.reference import run
from passes.base import apply
from passes.pad import LegalizePad, dimension_classes, resolve
from passes.pad.widths import PAD_OPS, read_pad
from passes.to_linalg import ToLinalg, runnable
from tests.gpu.emulation import emulated_device
from tests.passes.pad.programs import PROGRAMS, Axis, pads
from workbench.backends import execute

STATIC = Axis(5, 0, 0, 0, False, False, False, 3, False, False)


def legalize(text):
    return apply(LegalizePad(), parse(text))


def answer(snapshot, *inputs):
    return run(entry_points(snapshot.root)[0], list(inputs)).outputs


def names(snapshot):
    return [op.name for op in snapshot.ops]


def example(name):
    return load(str(files("tutorials") / "examples" / f"{name}.mlir"))


def on(backend, snapshot, inputs):
    """The first output. CUDA runs in the host emulation."""
    if backend == "cuda":
        (function,) = entry_points(runnable(snapshot).root)
        return lower.execute(function, inputs, Recorder(emulated_device())).outputs[0]
    return execute(snapshot, None, inputs, backend).outputs[0]


def f32(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("dialect", PROGRAMS)
@given(data=st.data())
def test_random_pads_agree_with_the_model(dialect, data):
    text, inputs, expected = PROGRAMS[dialect](data.draw(pads(dialect)))
    before = parse(text)
    after = apply(LegalizePad(), before).after
    assert not any(read_pad(op).may_crop for op in after.ops if op.name in PAD_OPS)
    assert apply(LegalizePad(), after).after is after
    for snapshot in (before, after, runnable(before)):
        np.testing.assert_array_equal(answer(snapshot, *inputs)[0], expected, strict=True)


@pytest.mark.parametrize("dialect", PROGRAMS)
def test_a_pad_of_nothing_goes_away(dialect):
    outcome = legalize(PROGRAMS[dialect]([STATIC])[0])
    assert PAD_OPS.isdisjoint(names(outcome.after))
    assert "as all its widths are 0" in outcome.remarks[0].message


@pytest.mark.parametrize("dialect", PROGRAMS)
def test_a_crop_of_everything_leaves_only_padding(dialect):
    text, inputs, expected = PROGRAMS[dialect]([replace(STATIC, low=-5, high=2)])
    after = legalize(text).after
    assert not any("slice" in name or name in PAD_OPS for name in names(after))
    np.testing.assert_array_equal(answer(after, *inputs)[0], expected)


@pytest.mark.parametrize("dialect", ["tensor", "torch"])
def test_a_crop_of_more_than_everything_is_an_error(dialect):
    too_much = replace(STATIC, low=-6, high=3)
    with pytest.raises(InputError, match="crops 6 elements from dimension 0, which has only 5"):
        legalize(PROGRAMS[dialect]([too_much])[0])
    text, inputs, _ = PROGRAMS[dialect]([replace(too_much, low_is_dynamic=True)])
    with pytest.raises(Fault, match="crops more than all of dimension 0"):
        answer(legalize(text).after, *inputs)


def test_remarks_class_each_dimension():
    axes = [replace(STATIC, low=-2, high=-2), replace(STATIC, size=1, low=1, high=1)]
    text = PROGRAMS["tensor"]([*axes, replace(STATIC, low_is_dynamic=True)])[0]
    assert (
        legalize(text)
        .remarks[0]
        .message.endswith(
            "dimension 0 is broadcast (5 - 2 - 2 = 1), dimension 1 is iteration (1 + 1 + 1 = 3), "
            "dimension 2 is symbolic (known only at run time)"
        )
    )
    classes = [dimension_classes(op) for op in parse(text).ops]
    assert list(filter(None, classes)) == [("broadcast", "iteration", "symbolic")]


def test_only_the_padded_use_stops_being_a_broadcast():
    after = apply(LegalizePad(), example("pad_broadcast")).after
    (stretched,) = (op for op in after.ops if op.name == "torch.aten.broadcast_to")
    assert stretched.operands[0].producer is None
    scaled, middle = answer(after, f32(2), f32(1, 2, 3))
    assert (scaled.tolist(), middle.tolist()) == ([2, 4, 6], [0, 4, 0])


@pytest.mark.parametrize("backend", ["reference", "cpu", "cuda"])
def test_a_symbolic_dimension_is_right_for_every_width(backend):
    snapshot = example("pad_symbolic")

    def weigh(extra):
        inputs = [f32(2), np.ones((2, 4), np.float32), np.array(extra)]
        return on(backend, snapshot, inputs)[1].tolist()

    assert weigh(0) == [2, 2, 2, 2]
    assert weigh(3) == [2, 0.5, 0.5, 0.5]
    for extra in (-1, 1, 6):
        with pytest.raises(Fault):
            weigh(extra)


def test_the_stock_lowering_alone_rejects_a_run_time_broadcast():
    stock = apply(ToLinalg(), example("pad_symbolic")).after
    with pytest.raises(Fault):
        answer(stock, f32(2), np.ones((2, 4), np.float32), np.array(0))


@pytest.mark.parametrize(
    ("extra", "ending"), [(0, "broadcast (1)"), (3, "iteration (4)"), (1, "iteration (2)")]
)
def test_inputs_resolve_a_symbolic_dimension(extra, ending):
    (function,) = entry_points(example("pad_symbolic").root)
    ((op, sentence),) = resolve(function, [f32(2), np.ones((2, 4), np.float32), np.array(extra)])
    assert sentence == f"symbolic dimension 0 of {op.label} is {ending}"
    assert op.source.name == "%padded"


DYNAMIC, FOUR = "!torch.vtensor<[?],f32>", "!torch.vtensor<[4],f32>"


def torch_function(body, result=FOUR):
    return f"""
    func.func @f(%x: {DYNAMIC}, %y: {FOUR}, %n: !torch.int) -> {result} {{
      %zero = torch.constant.int 0
      %one = torch.constant.int 1
      %none = torch.constant.none
      {body}
      return %result : {result}
    }}"""


@pytest.mark.parametrize(
    "resize",
    [
        f"%part = torch.aten.slice.Tensor %x, %zero, %zero, %n, %one : {DYNAMIC}, !torch.int, !torch.int, !torch.int, !torch.int -> {DYNAMIC}",
        f"""%list = torch.prim.ListConstruct %x : ({DYNAMIC}) -> !torch.list<vtensor>
        %part = torch.aten.cat %list, %zero : !torch.list<vtensor>, !torch.int -> {DYNAMIC}""",
    ],
    ids=["slice", "cat"],
)
def test_cat_and_slice_get_the_same_treatment(resize):
    text = torch_function(f"""{resize}
      %far = torch.aten.neg %part : {DYNAMIC} -> {DYNAMIC}
      %result = torch.aten.mul.Tensor %far, %y : {DYNAMIC}, {FOUR} -> {FOUR}""")
    assert "dimension 0 is symbolic" in legalize(text).remarks[0].message
    for x in (f32(2), f32(2, 3, 4, 5)):
        (result,) = answer(runnable(parse(text)), x, f32(1, 2, 3, 4), np.array(len(x)))
        np.testing.assert_array_equal(result, -x * f32(1, 2, 3, 4))


def test_sizes_with_one_source_need_no_broadcast():
    body = f"""%minus = torch.aten.neg %x : {DYNAMIC} -> {DYNAMIC}
      %result = torch.aten.mul.Tensor %minus, %x : {DYNAMIC}, {DYNAMIC} -> {DYNAMIC}"""
    assert legalize(torch_function(body, DYNAMIC)).remarks == ()


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_modes_that_copy_the_edge_are_declined(mode):
    before = parse(torch_function(f"""%mode = torch.constant.str "{mode}"
      %widths = torch.prim.ListConstruct %one, %n : (!torch.int, !torch.int) -> !torch.list<int>
      %result = torch.aten.pad %x, %widths, %mode, %none : {DYNAMIC}, !torch.list<int>, !torch.str, !torch.none -> {FOUR}"""))  # fmt: skip
    outcome = apply(LegalizePad(), before)
    assert outcome.after is before
    assert [remark.kind for remark in outcome.remarks] == ["declined"]
    assert f"{mode} mode copies the input's edge, which a slice would move" in str(
        outcome.remarks[0]
    )


def test_a_list_of_widths_that_grows_is_declined():
    outcome = legalize(torch_function(f"""%widths = torch.prim.ListConstruct : () -> !torch.list<int>
      %a = torch.aten.append.t %widths, %n : !torch.list<int>, !torch.int -> !torch.list<int>
      %b = torch.aten.append.t %widths, %n : !torch.list<int>, !torch.int -> !torch.list<int>
      %result = torch.aten.constant_pad_nd %x, %widths, %one : {DYNAMIC}, !torch.list<int>, !torch.int -> {FOUR}"""))  # fmt: skip
    assert [remark.kind for remark in outcome.remarks] == ["declined"]
    assert "its list of widths is changed at run time" in outcome.remarks[0].message


def test_verify_finds_the_stock_lowerings_fault_by_itself(irwb):
    path = files("tutorials") / "examples" / "pad_symbolic.mlir"
    assert irwb("verify", path, "-p", "to-linalg").exit_code == 1
    assert irwb("verify", path, "-p", "legalize-pad,to-linalg").exit_code == 0


def test_constant_mode_without_a_value_pads_with_zero():
    text = torch_function(f"""%mode = torch.constant.str "constant"
      %widths = torch.prim.ListConstruct %n, %one : (!torch.int, !torch.int) -> !torch.list<int>
      %result = torch.aten.pad %y, %widths, %mode, %none : {FOUR}, !torch.list<int>, !torch.str, !torch.none -> {FOUR}""")
    (result,) = answer(runnable(parse(text)), f32(), f32(1, 2, 3, 4), np.array(-1))
    assert result.tolist() == [2, 3, 4, 0]


@pytest.mark.parametrize("backend", ["reference", "cpu", "cuda"])
@pytest.mark.parametrize(
    ("case", "inputs", "expected"),
    [
        ("tensor_pad_negative", [f32(1, 2, 3, 4, 5)], [3]),
        ("torch_pad_crop", [f32(1, 2, 3, 4, 5)], [3, 4, 5, 7, 7, 7]),
        ("torch_pad_dynamic", [f32(10), f32(1, 2, 3, 4, 5), 3, 1], [1, 2, 3, 14, 5]),
        ("torch_pad_dynamic", [f32(10), f32(1, 2, 3, 4, 5), 0, 0], [11, 12, 13, 14, 15]),
    ],
)
def test_the_shared_cases(shared, backend, case, inputs, expected):
    snapshot = load(shared / "cases" / f"{case}.mlir")
    assert on(backend, snapshot, list(map(np.asarray, inputs))).tolist() == expected
