import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ir.diff.programs import compare, inserted, program, text
from tests.ir.diff.test_matching import function, programs
from tests.workbench.draw.tracing import drawn_edges, expected_edges
from workbench.draw.cells import cells
from workbench.draw.dot import lay_out
from workbench.draw.export import render
from workbench.draw.picture import picture
from workbench.draw.shapes import VIEWS

NEST = """func.func @f(%x: f32, %n: index) -> f32 {{
  %one = arith.constant 1 : index
  {outside}
  %r = scf.for %i = %one to %n step %one iter_args(%a = %x) -> f32 {{
    %s = scf.for %j = %one to %n step %one iter_args(%b = %a) -> f32 {{
      {inside}
      %sum = arith.addf %b, %e : f32
      scf.yield %sum : f32
    }}
    scf.yield %s : f32
  }}
  return %r : f32
}}"""
EXP = "%e = math.exp %x : f32"
BRANCHES = """func.func @f(%x: f32, %c: i1) -> f32 {
  cf.br ^head(%x : f32)
^head(%v: f32):
  %w = math.exp %v : f32
  cf.cond_br %c, ^head(%w : f32), ^end
^end:
  return %w : f32
}"""


def chain_with_insertion(size=100):
    before = program(0, size, ("math.exp",), reach=1)
    return compare(before, inserted(before, size // 2, "math.sqrt"))


def sunk():
    return compare(NEST.format(outside=EXP, inside=""), NEST.format(outside="", inside=EXP))


def titles(drawn, view="overlay"):
    return [node.text(view)[0] for node in drawn.nodes if view in node.lines]


def test_the_change_and_its_neighbours_are_drawn_and_the_rest_is_counted():
    assert sorted(titles(picture(chain_with_insertion()))) == [
        "%50 exp",
        "%53 exp",
        "+ %51 sqrt",
        "~ %52 exp",
        "… 48 more ops",
        "… 50 more ops",
    ]


def test_stubs_expand_until_every_op_has_a_node():
    changes = chain_with_insertion(60)
    drawn = picture(changes)
    while stubs := [node for node in drawn.nodes if node.is_stub]:
        folded = sum(len(stub.folded) for stub in stubs)
        drawn = drawn.expand(stubs[0])
        assert sum(len(node.folded) for node in drawn.nodes) < folded
    assert all(drawn.node_of(entry).entry is entry for entry in changes.entries[2:])


def test_when_everything_changes_the_picture_stays_small_and_can_move():
    before = text(program(0, 2000))
    changes = compare(before, before.replace("f32", "f64"))
    drawn, late = picture(changes), changes.changed[1500]
    assert len(drawn.nodes) < 25 and drawn.caption == "2,002 changed; 1,982 of these folded"
    assert drawn.node_of(late).is_stub
    assert picture(changes, focus=late).node_of(late).entry is late


def test_constants_stay_out_of_the_way_unless_they_are_the_change():
    body = "%c = arith.constant {} : f32\n%v = arith.mulf %x, %c : f32"
    added = picture(compare(function(""), function(body.format(2.0))))
    assert "+ %0 mulf 2" in titles(added) and "1 of these left out" in added.caption
    edited = picture(compare(function(body.format(2.0)), function(body.format(3.0))))
    assert edited.nodes[0].text("overlay") == ["~ %cst constant 3", "f32", "was constant 2"]


def test_loops_are_nested_boxes_and_a_moved_op_is_in_the_right_one():
    drawn = picture(sunk())
    depth = {
        view: [
            len(drawn.boxes_around(n)) for n in drawn.nodes if "exp" in n.lines.get(view, [""])[0]
        ]
        for view in VIEWS
    }
    assert depth == {"before": [0], "after": [2], "overlay": [0, 2]}


def test_a_changed_argument_is_drawn_with_its_attributes():
    drawn = picture(
        compare(function(""), function("", "(%x: f32 {tf.aliasing_output = 0}, %y: f32)"))
    )
    (argument,) = [node for node in drawn.nodes if node.is_argument]
    assert argument.text("after") == ["~ %arg0: f32", "tf.aliasing_output = 0"]


def test_many_arguments_share_a_node():
    names = [f"%a{number}" for number in range(100)]
    signature = f"({', '.join(f'{name}: f32' for name in names)})"
    use = f'"a.use"({", ".join(names)}) : ({", ".join(["f32"] * 100)}) -> ()'
    drawn = picture(compare(function("", signature), function(use, signature)))
    assert len(drawn.nodes) < 20 and "… more arguments" in titles(drawn)


def test_extra_notes_are_shown():
    drawn = picture(chain_with_insertion(), notes=lambda op: [f"is {op.dialect}"])
    assert "is math" in cells(drawn).text


@given(programs, programs, st.booleans())
def test_the_terminal_lines_join_just_the_nodes_that_edges_join(before, after, compact):
    drawn = picture(compare(before, after), limit=12)
    for view in VIEWS:
        assert drawn_edges(cells(drawn, view, compact)) == expected_edges(drawn, view)


@pytest.mark.parametrize(
    "changes", [sunk, lambda: compare(BRANCHES, BRANCHES.replace("exp", "sin"))]
)
def test_also_through_frames_and_around_cycles(changes):
    drawn = picture(changes())
    for view in VIEWS:
        assert drawn_edges(cells(drawn, view)) == expected_edges(drawn, view) != set()


def test_nodes_hold_their_places_between_views():
    drawn = picture(sunk())
    boxes = {view: cells(drawn, view).boxes for view in VIEWS}
    assert boxes["before"] | boxes["after"] == boxes["overlay"] != boxes["before"]

    def positions(view):
        layout = json.loads(lay_out(render(drawn, "dot", view).decode(), "json0"))
        return {item["name"]: item.get("pos") for item in layout["objects"]}

    assert positions("before") == positions("after") == positions("overlay")


def test_a_terminal_drawing_reads_without_colour():
    before = program(0, 1, ("math.exp",), reach=1)
    drawing = cells(picture(compare(before, inserted(before, 0, "math.sqrt"))), compact=True)
    assert re.search(r"║ \+ %1 sqrt +║", drawing.text) and re.search(r"┃ ~ return +┃", drawing.text)
    assert "╎" in drawing.text and drawing.width < 40
    assert {sum(len(text) for text, _ in row) for row in drawing.rows} == {drawing.width}


def test_clicks_and_arrow_keys_find_nodes():
    drawing = cells(picture(chain_with_insertion()))
    keys = sorted(drawing.boxes, key=lambda key: drawing.boxes[key].y)
    assert [drawing.neighbour(key, 0, 1) for key in keys] == [*keys[1:], None]
    assert [drawing.hit(rect.x, rect.y) for rect in drawing.boxes.values()] == list(drawing.boxes)
    assert drawing.hit(-1, 0) is None


def test_an_empty_module_has_an_empty_picture():
    assert cells(picture(compare("", ""))).text == ""


def test_names_stay_text():
    name = r"<b>&amp;\\N\22]; x\1B\E6\97\A5"
    drawn = picture(compare(function(""), function(f'"a.{name}"(%x) : (f32) -> ()')))
    svg = ElementTree.fromstring(render(drawn, "svg", title="<i>\\G"))
    texts = [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert '+ a.<b>&amp;\\N"]; x??' in texts and "<i>\\G" in texts
    assert '+ a.<b>&amp;\\N"]; x??' in cells(drawn).text
