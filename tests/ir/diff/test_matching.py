import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir.diff import diff
from ir.editor import Editor
from ir.load import parse
from tests.ir.diff.programs import (
    KINDS,
    UNARY,
    compare,
    inserted,
    names,
    program,
    shuffled,
    text,
)

programs = st.builds(
    program,
    seed=st.integers(0, 10_000),
    size=st.integers(3, 40),
    kinds=st.sampled_from([KINDS, KINDS[:1], ("math.exp",)]),
    reach=st.sampled_from([1, 2, 4, 40]),
)


def function(body, signature="(%x: f32, %y: f32)", name="f"):
    return f"func.func @{name}{signature} {{\n{body}\nreturn\n}}\n"


def generic(body):
    return function(
        f"""%c = arith.constant 2.0 : f32
        %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
            ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) {{
        ^bb0(%in: f32, %out: f32):
          {body}
          linalg.yield %v : f32
        }} -> tensor<4xf32>""",
        "(%t: tensor<4xf32>, %s: f32)",
    )


@given(programs)
def test_renaming_every_value_changes_nothing(statements):
    renamed = re.sub(r"%v(\d+)", lambda name: f"%v{100 - int(name[1])}", text(statements))
    assert compare(statements, renamed).is_empty


@given(programs, st.integers(0, 1000))
def test_a_reorder_gives_only_moves(statements, seed):
    assert set(compare(statements, shuffled(statements, seed)).counts) <= {"moved"}


@given(programs, st.integers(0, 1000))
def test_an_insertion_changes_only_its_users(statements, place):
    after = inserted(statements, place % (len(statements) - 1), "math.sqrt")
    users = [s.result or "func.return" for s in after if "%new" in s.operands]
    forwards, backwards = compare(statements, after), compare(after, statements)
    assert (names(forwards.added), names(forwards.changed)) == (["%new"], users)
    assert not forwards.removed and not forwards.moved
    assert (names(backwards.removed), names(backwards.changed)) == (["%new"], users)


@given(programs, st.integers(0, 1000))
def test_so_does_one_that_looks_like_its_neighbours(statements, place):
    changes = compare(
        statements, inserted(statements, place % (len(statements) - 1), statements[0].name)
    )
    (added,) = changes.added
    assert {entry.after for entry in changes.changed} <= set(added.after.result.users)
    assert not changes.removed and not changes.moved


@given(programs, st.integers(0, 1000))
def test_an_op_replaced_in_place_is_one_change(statements, place):
    old = statements[place % (len(statements) - 1)]
    new = replace(old, name="math.sqrt" if old.name in UNARY else "arith.divf")
    changes = compare(statements, [new if s is old else s for s in statements])
    assert changes.summary == "~1" and changes.changed[0].reasons == ("name",)


@given(programs, programs)
def test_different_programs_are_never_called_the_same(one, other):
    if parse(text(one)).text != parse(text(other)).text:
        assert not compare(one, other).is_empty


def test_one_insertion_among_ten_thousand():
    before = program(1, 10_000)
    after = inserted(before, 5_000, "math.sqrt")
    changes = compare(before, after)
    assert names(changes.added) == ["%new"]
    assert names(changes.changed) == [s.result for s in after if "%new" in s.operands] != []
    assert set(changes.counts) == {"added", "changed"}


def test_several_insertions_do_not_shift_the_ops_between_them():
    before = after = program(2, 600, KINDS[:2], reach=2)
    for number in range(10):
        after = inserted(after, 57 * number + 20, "math.sqrt", f"%new{number}")
    changes = compare(before, after)
    assert names(changes.added) == [f"%new{number}" for number in range(10)]
    assert all(e.before.source.name == e.after.source.name for e in changes.changed)


def test_when_every_type_changes_each_op_keeps_its_counterpart():
    before = text(program(3, 300))
    changes = compare(before, before.replace("f32", "f16"))
    assert changes.summary == "~302"
    assert all(entry.before.id == entry.after.id for entry in changes.changed)


def test_the_fewest_ops_count_as_moved():
    lines = [f"%{name} = math.{name} %x : f32" for name in ("exp", "sin", "cos", "tan")]
    changes = compare(function("\n".join(lines)), function("\n".join([*lines[1:], lines[0]])))
    assert (changes.summary, names(changes.moved)) == ("↕1", ["%exp"])


def test_an_op_hoisted_out_of_a_loop_has_moved():
    exp = "%e = math.exp %x : f32"
    loop = '{0}\nscf.for %i = %n to %n step %n {{\n{1}\n"a.use"(%e) : (f32) -> ()\n}}'
    before, after = (
        function(loop.format(*ops), "(%x: f32, %n: index)") for ops in (("", exp), (exp, ""))
    )
    assert compare(before, after).summary == "↕1"


@pytest.mark.parametrize(
    ("body", "reasons"),
    [
        ("%v = arith.divf %in, %c : f32", ("body",)),
        ("%v = arith.subf %c, %in : f32", ("body",)),
        ("%v = arith.subf %out, %c : f32", ("body",)),
        ("%v = arith.subf %in, %c fastmath<fast> : f32", ("body",)),
        ("%v = arith.subf %in, %s : f32", ("operands",)),
    ],
)
def test_a_scalar_body_is_part_of_its_op(body, reasons):
    changes = compare(generic("%v = arith.subf %in, %c : f32"), generic(body))
    assert changes.summary == "~1"
    assert (changes.changed[0].op.name, changes.changed[0].reasons) == ("linalg.generic", reasons)


@pytest.mark.parametrize(
    "op",
    [
        '"a.b"() <{{p = {0}}}> : () -> ()',
        '"a.b"() ({{ "a.c"() : () -> () }}) {{p = {0}}} : () -> ()',
        '"a.b"() {{p = dense<[' + "7, " * 200 + "{0}]> : tensor<201xi32>}} : () -> ()",
    ],
)
def test_properties_attributes_and_large_constants_are_compared(op):
    changes = compare(function(op.format(1)), function(op.format(2)))
    assert [entry.reasons for entry in changes.changed] == [("attributes",)]


def test_resources_are_compared_by_their_data():
    def module(name, data):
        constant = f"%c = arith.constant dense_resource<{name}> : tensor<1xi32>"
        return (
            function(constant)
            + f'{{-# dialect_resources: {{builtin: {{{name}: "0x04000000{data}"}}}} #-}}'
        )

    assert compare(module("a", "01000000"), module("b", "01000000")).is_empty
    assert compare(module("a", "01000000"), module("a", "02000000")).summary == "~1"


def test_an_attribute_set_to_its_default_is_no_change():
    plain = parse(function("%v = memref.load %m[] : memref<f32>", "(%m: memref<f32>)"))

    def with_flag(value):
        editor = Editor(plain)
        editor.set_attribute(editor.root.body.first.body.first, "nontemporal", value)
        return editor.finish()

    assert diff(plain, with_flag("false")).is_empty
    assert diff(plain, with_flag("true")).summary == "~1"


def test_functions_go_by_name_then_by_content():
    f, g = function("%a = math.exp %x : f32"), function("%a = math.sin %x : f32", name="g")
    assert compare(f + g, g + f).summary == "↕1"
    assert names(compare(f + g, f.replace("@f", "@h") + g).changed) == ["func.func"]
    assert compare(f, f + g).summary == "+3"


def test_swapped_branch_targets_are_a_change():
    body = 'cf.cond_br %c, {}\n^a:\n"a.a"() : () -> ()\nreturn\n^b:\n"a.b"() : () -> ()'
    before, after = (function(body.format(to), "(%c: i1)") for to in ("^a, ^b", "^b, ^a"))
    assert [entry.reasons for entry in compare(before, after).changed] == [("successors",)]


def test_lineage_tells_equal_ops_apart():
    before = parse(function("%a = math.exp %x : f32\n%b = math.exp %x : f32"))
    for position, name in enumerate(("%a", "%b")):
        editor = Editor(before)
        editor.erase(editor.root.body.first.body.ops[position])
        assert names(diff(before, editor.finish()).removed) == [name]


def test_so_do_locations():
    a, b = (f'%{n} = math.exp %x : f32 loc("m.py":{line}:1)' for line, n in enumerate("ab", 1))
    assert names(compare(function(f"{a}\n{b}"), function(a)).removed) == ["%b"]
    assert names(compare(function(f"{a}\n{b}"), function(b)).removed) == ["%a"]


def test_locations_tell_what_an_op_was_made_from():
    before = function(
        '%a = arith.mulf %x, %x : f32 loc("m.py":1:1)\n%b = arith.addf %a, %y : f32 loc("m.py":2:1)'
    )
    after = function('%c = math.fma %x, %x, %y : f32 loc(fused["m.py":1:1, "m.py":2:1])')
    changes = compare(before, after)
    assert [op.source.name for op in changes.made_from(changes.added[0].op.id)] == ["%a", "%b"]


def test_without_lineage_an_op_becomes_what_its_users_now_read():
    body = '%a = math.exp %x : f32\n{}\n"a.use"(%a, {}) : (f32, f32) -> ()'
    changes = compare(
        function(body.format("%b = math.exp %x : f32", "%b")), function(body.format("", "%a"))
    )
    assert [op.source.name for op in changes.became(changes.removed[0].op.id)] == ["%a"]
