from hypothesis import given
from hypothesis import strategies as st

from ir.diff.order import common
from ir.diff.text import hunks, plain_diff, text_diff
from ir.listing import listing
from tests.ir.diff.programs import compare, inserted, program
from tests.ir.diff.test_matching import function, generic, programs


def marked(rows):
    """For each row that differs: its status, and the marked text on each side."""

    def side(line, spans):
        return None if line is None else [line.text[start:end] for start, end in spans]

    changed = [row for row in rows if row.status != "same"]
    return [
        (row.status, side(row.left, row.marks[0]), side(row.right, row.marks[1])) for row in changed
    ]


@given(programs, programs)
def test_every_line_of_both_sides_appears_once_and_in_order(before, after):
    changes = compare(before, after)
    rows = text_diff(changes)
    assert [row.left.text for row in rows if row.left] == listing(changes.before).lines
    assert [row.right.text for row in rows if row.right] == listing(changes.after).lines


def test_renumbering_is_not_marked():
    before = program(0, 500, ("math.exp",), reach=1)
    rows = text_diff(compare(before, inserted(before, 3, "math.sqrt")))
    assert marked(rows) == [("added", None, []), ("changed", ["%3"], ["%4"])]
    assert sum(row.status == "same" and row.left.text != row.right.text for row in rows) > 490
    assert [len(hunk) for hunk in hunks(rows, context=2)] == [6]


def test_an_operand_that_keeps_its_name_but_not_its_meaning_is_marked():
    body = '{}\n%b = math.sin %x : f32\n"a.use"({}) : (f32) -> ()'
    rows = text_diff(
        compare(
            function(body.format("", "%b")), function(body.format("%a = math.exp %y : f32", "%a"))
        )
    )
    assert marked(rows)[-1] == ("changed", ["%0"], ["%0"])


def test_alias_numbering_is_not_marked():
    old = "%a = affine.apply affine_map<(i) -> (i + 1)>(%n)"
    new = "%b = affine.apply affine_map<(i) -> (i * 2)>(%n)"
    rows = text_diff(compare(*(function(body, "(%n: index)") for body in (old, f"{new}\n{old}"))))
    assert [row.status for row in rows if row.status != "same"] == ["added", "added"]
    edited = text_diff(compare(*(function(body, "(%n: index)") for body in (old, new))))
    assert marked(edited)[-1] == ("changed", ["#map"], ["#map"])


def test_only_the_changed_lines_of_a_body_are_marked():
    before = generic("%v = arith.subf %in, %c : f32")
    after = generic("%w = math.exp %in : f32\n%v = arith.subf %w, %c : f32")
    assert marked(text_diff(compare(before, after))) == [
        ("added", None, []),
        ("changed", ["%in"], ["%1"]),
    ]


def test_a_change_inside_an_elided_constant_is_marked():
    constant = "%c = arith.constant dense<[" + "7, " * 99 + "{}]> : tensor<100xi32>"
    rows = text_diff(compare(function(constant.format(1)), function(constant.format(2))))
    assert marked(rows) == [("changed", *[["dense_resource<__elided__>"]] * 2)]


def test_a_moved_op_shows_in_both_places():
    a, b = "%a = math.exp %x : f32", "%b = math.sin %x : f32\n%c = math.cos %x : f32"
    rows = text_diff(compare(function(f"{a}\n{b}"), function(f"{b}\n{a}")))
    assert marked(rows) == [("moved", [], None), ("moved", None, [])]


def test_plain_text_is_compared_without_its_numbering():
    rows = plain_diff("%0 = foo(\n%1 = bar %0 : i32", "%0 = new\n%1 = foo(\n%2 = bar %0 : i64")
    assert marked(rows) == [("added", None, []), ("changed", ["%1", "i32"], ["%2", "i64"])]


@given(
    st.lists(st.integers(0, 30), max_size=40),
    st.lists(st.integers(0, 30), max_size=40),
    st.integers(1, 30),
)
def test_common_items_are_equal_and_in_order(lefts, rights, times):
    lefts, rights = [*lefts * times, "end"], [*rights * times, "end"]
    pairs = common(lefts, rights)
    assert pairs and all(lefts[i] == rights[j] for i, j in pairs)
    assert all(list(side) == sorted(set(side)) for side in zip(*pairs, strict=True))
