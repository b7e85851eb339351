import weakref

import numpy as np
import pytest

from ir.errors import InputError, Unsupported
from ir.reference import unsupported_ops
from ir.reference.registry import HANDLERS, handles
from tests.ir.reference.running import execute, function_of, outputs

CHAIN = """func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = arith.mulf %x, %x : tensor<2xf32>
  %half = arith.truncf %a : tensor<2xf32> to tensor<2xf16>
  %b = arith.extf %half : tensor<2xf16> to tensor<2xf32>
  %e = tensor.empty() : tensor<2xf32>
  %c = linalg.map { arith.negf } ins(%b : tensor<2xf32>) outs(%e : tensor<2xf32>)
  return %c : tensor<2xf32> }"""


def test_a_wide_run_never_rounds_to_a_narrower_type():
    assert outputs(CHAIN, [4097, 1]) == [[-np.inf, -1]]
    assert outputs(CHAIN, [4097, 1], wide=True) == [[-(4097**2), -1]]


def test_the_observer_sees_each_op_outside_scalar_bodies_and_values_are_freed():
    names, first = [], []

    def observer(op, operands, results):
        first.append(weakref.ref((results or operands)[0]))
        names.append((op.name, first[0]() is not None))

    execute(CHAIN, [1, 2], observer=observer)
    assert names == [
        ("arith.mulf", True),
        ("arith.truncf", True),
        ("arith.extf", False),
        ("tensor.empty", False),
        ("linalg.map", False),
        ("func.return", False),
    ]


def test_around_can_change_results_also_in_scalar_bodies():
    def around(op, operands, compute):
        return (
            [result * 10 for result in compute(operands)]
            if op.name == "arith.negf"
            else compute(operands)
        )

    assert outputs(CHAIN, [1, 2], around=around) == [[-10, -40]]


def test_inputs_must_fit():
    with pytest.raises(InputError, match="takes 1 inputs, not 0"):
        execute(CHAIN)
    with pytest.raises(InputError, match="argument 0 is a tensor<2xf32>, but was given 3"):
        execute(CHAIN, [1, 2, 3])


def test_an_unknown_op_is_named_up_front_and_when_it_is_met():
    text = """func.func @f() { call @g() : () -> ()  return }
    func.func private @g() { "mystery.op"() : () -> ()  call @g() : () -> ()  return }
    func.func private @never() { "mystery.other"() : () -> ()  return }"""
    assert [op.name for op in unsupported_ops(function_of(text))] == ["mystery.op"]
    with pytest.raises(Unsupported, match=r"2:\d+: the reference cannot run mystery.op"):
        execute(text)


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ("%t = tensor.empty(%big) : tensor<?x1000xf32>", "GiB; the limit is"),
        ("%t = arith.constant dense<1.0> : tensor<100000x100000x100000xf32>", "GiB; the limit is"),
        ("%m = memref.alloc(%big) : memref<?x1000xf32>", "GiB; the limit is"),
        ("scf.for %i = %one to %big step %one {}", "limit of 10,000,000 ops"),
        ("%yes = arith.constant true  scf.while : () -> () { scf.condition(%yes) } do { scf.yield }", "limit of 1,000 iterations"),
        ("cf.br ^spin  ^spin: cf.br ^spin  ^never:", "limit of 1,000 iterations"),
        ("call @f(%big, %one) : (index, index) -> ()", "calls nest deeper"),
        ("%v = arith.constant 1 : i128", "i128 cannot be run"),
        ("%t = arith.constant dense_resource<__elided__> : tensor<2xf32>", "is not in the file"),
    ],
)  # fmt: skip
def test_what_is_too_large_or_never_ends_is_refused(ops, cause, monkeypatch):
    monkeypatch.setattr("ir.reference.limits.MAX_ITERATIONS", 1000)
    with pytest.raises(Unsupported, match=cause) as refusal:
        execute(f"func.func @f(%big: index, %one: index) {{\n{ops}\nreturn }}", 10**12, 1)
    assert refusal.value.source.line == 2


def test_indices_past_two_to_the_thirty_one(monkeypatch):
    monkeypatch.setattr("ir.reference.limits.MAX_BYTES", 2**40)
    text = """func.func @f(%v: i8, %i: index) -> (i8, index) {
      %e = tensor.empty() : tensor<65536x40000xi8>
      %t = linalg.fill ins(%v : i8) outs(%e : tensor<65536x40000xi8>) -> tensor<65536x40000xi8>
      %flat = tensor.collapse_shape %t [[0, 1]] : tensor<65536x40000xi8> into tensor<2621440000xi8>
      %x = tensor.extract %flat[%i] : tensor<2621440000xi8>
      %next = affine.apply affine_map<(i) -> (i + 1)>(%i)
      return %x, %next : i8, index }"""
    assert outputs(text, 7, 2_621_439_999) == [7, 2_621_440_000]


def test_a_handler_can_be_added_and_one_that_trips_leaves_the_run_unchecked(monkeypatch):
    monkeypatch.setitem(HANDLERS, "mine.reverse", None)
    handles("mine.reverse")(lambda run, op, source: np.flip(source, op.attributes["axis"]))
    text = """func.func @f(%x: tensor<2xi32>) -> tensor<2xi32> {
      %r = "mine.reverse"(%x) {axis = 0} : (tensor<2xi32>) -> tensor<2xi32>
      return %r : tensor<2xi32> }"""
    assert outputs(text, [1, 2]) == [[2, 1]]
    with pytest.raises(Unsupported, match=r"cannot run this form of mine\.reverse"):
        execute(text.replace("axis", "dim"), [1, 2])
