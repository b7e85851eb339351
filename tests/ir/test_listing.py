from ir.listing import listing
from ir.load import parse

NEST = """
func.func @f(%a: tensor<8xf32>, %n: index, %flag: i1) -> (tensor<8xf32>, tensor<f32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1 : index
  %e = tensor.empty() : tensor<f32>
  %init = linalg.fill ins(%zero : f32) outs(%e : tensor<f32>) -> tensor<f32>
  %r:2 = scf.for %i = %one to %n step %one iter_args(%t = %a, %s = %init) -> (tensor<8xf32>, tensor<f32>) {
    scf.for %j = %one to %n step %one {
      "test.effect"(%j) : (index) -> ()
    }
    %sum = linalg.reduce ins(%t : tensor<8xf32>) outs(%s : tensor<f32>) dimensions = [0]
      (%x: f32, %acc: f32) {
        %square = arith.mulf %x, %x : f32
        %next = arith.addf %square, %acc : f32
        linalg.yield %next : f32
      }
    scf.yield %t, %sum : tensor<8xf32>, tensor<f32>
  }
  return %r#0, %r#1 : tensor<8xf32>, tensor<f32>
}"""


def lines_of(snapshot, name, nth=0):
    op = [op for op in snapshot.ops if op.name == name][nth]
    text = listing(snapshot)
    return [text.lines[line].strip() for line in text.span(op.id)]


def test_the_text_is_what_mlir_prints():
    snapshot = parse(NEST)
    assert listing(snapshot).text == snapshot.text.rstrip("\n") + "\n"


def test_an_op_spans_its_regions():
    snapshot = parse(NEST)
    inner, reduce = lines_of(snapshot, "scf.for", 1), lines_of(snapshot, "linalg.reduce")
    assert [line.split()[0] for line in inner] == ["scf.for", '"test.effect"(%arg6)', "}"]
    assert reduce[0].startswith("%reduced = linalg.reduce") and len(reduce) == 6
    assert len(lines_of(snapshot, "scf.for")) == len(inner) + len(reduce) + 3


def test_an_unprinted_op_has_the_lines_of_its_parent():
    snapshot = parse(NEST)
    assert lines_of(snapshot, "linalg.yield") == lines_of(snapshot, "linalg.fill")


def test_each_line_leads_to_its_innermost_op():
    snapshot = parse(NEST)
    text = listing(snapshot)
    names = {line.strip(): snapshot.ops[text.op_at(n)].name for n, line in enumerate(text.lines)}
    assert names["(%in: f32, %init: f32) {"] == "linalg.reduce"
    assert names["%3 = arith.mulf %in, %in : f32"] == "arith.mulf"


def test_a_name_in_the_text_leads_to_its_value():
    snapshot = parse(NEST)
    text, loop = listing(snapshot), next(op for op in snapshot.ops if op.name == "scf.for")
    last = text.span(snapshot.ops[-1].id).start
    assert text.value_at(last, text.lines[last].index("%2#1")) is loop.results[1]
    assert text.value_at(last, 0) is None
    assert text.title(loop) == "%2 (scf.for)"


def test_large_constants_are_elided_and_aliases_belong_to_no_op():
    numbers = ", ".join(map(str, range(100)))
    snapshot = parse(
        f'"a.b"() {{m = affine_map<(i) -> (i + 1)>, v = dense<[{numbers}]> : tensor<100xi32>}} : () -> ()'
    )
    text = listing(snapshot)
    assert "__elided__" in text.text and len(text.text) < 200
    assert text.aliases == {"#map": "affine_map<(d0) -> (d0 + 1)>"}
    assert text.op_at(0) is None
