from random import Random

import numpy as np
import pytest

from benchmarks.mutants.programs import embedding_bag
from ir import reference
from ir.functions import entry_points
from ir.inputs.cases import cases, first_case
from ir.load import parse

M = "tensor<?x?xf32>"
MATMUL = f"""func.func @f(%a: {M}, %b: {M}, %c: tensor<?x9xf32>) -> tensor<?x9xf32> {{
  %0 = linalg.matmul ins(%a, %b : {M}, {M}) outs(%c : tensor<?x9xf32>) -> tensor<?x9xf32>
  return %0 : tensor<?x9xf32> }}"""


def accepted_inputs(text, given=()):
    """The inputs of every case, each of which must run."""
    snapshot = parse(text)
    function = entry_points(snapshot.root)[0]
    found = [case.arrays() for case in cases(function, given)]
    for inputs in found:
        reference.run(function, inputs)
    return found


def test_dynamic_sizes_agree_and_vary():
    shapes = {(a.shape, b.shape) for a, b, _ in accepted_inputs(MATMUL)}
    assert ((1, 1), (1, 9)) in shapes
    assert ((7, 5), (5, 9)) in shapes
    assert any(a[0] > 64 and a[0] % 2 for a, _ in shapes)


def test_a_bare_shape_fixes_the_sizes_tied_to_it():
    found = accepted_inputs(MATMUL, ["2x4xf32", "4x9xf32=1", "2x9xf32"])
    assert {a.shape for a, _, _ in found} == {(2, 4)}
    assert all((b == 1).all() for _, b, _ in found)
    assert len({a.tobytes() for a, _, _ in found}) > 4


def test_sizes_that_must_be_round_are_found():
    text = """func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
      %zero = arith.constant 0 : index
      %tile = arith.constant 32 : index
      %size = tensor.dim %x, %zero : tensor<?xf32>
      %rest = arith.remui %size, %tile : index
      %fits = arith.cmpi eq, %rest, %zero : index
      cf.assert %fits, "whole tiles only"
      return %x : tensor<?xf32> }"""
    assert {x.size for (x,) in accepted_inputs(text)} == {32, 128}


@pytest.mark.parametrize("seed", range(3))
def test_indices_cover_their_table_and_stay_inside(seed):
    for ids, table in accepted_inputs(embedding_bag(Random(seed))):
        assert ids.min() >= 0 and ids.max() == len(table) - 1


def test_scalars_are_many_and_accepted():
    text = """func.func @f(%x: tensor<6xf32>, %at: index, %size: index) -> tensor<?xf32> {
      %0 = tensor.extract_slice %x[%at] [%size] [1] : tensor<6xf32> to tensor<?xf32>
      return %0 : tensor<?xf32> }"""
    pairs = {(int(at), int(size)) for _, at, size in accepted_inputs(text)}
    assert len(pairs) >= 6 and (0, 0) in pairs


def test_integers_that_are_only_data_reach_the_ends_of_their_type():
    text = "func.func @f(%x: tensor<64xi8>) -> tensor<64xi8> { return %x : tensor<64xi8> }"
    assert {-128, 0, 127} <= set(np.concatenate([x for (x,) in accepted_inputs(text)]))


def test_the_seed_decides_the_values():
    snapshot = parse(MATMUL)
    function = entry_points(snapshot.root)[0]
    first, again, other = (first_case(function, seed=seed).arrays()[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
