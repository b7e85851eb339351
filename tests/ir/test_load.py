import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir.errors import InputError
from ir.functions import functions
from ir.load import load, parse
from ir.parse import MAX_NESTING

PROGRAM = """func.func @f(%x: f32) -> f32 {
  %y = arith.negf %x : f32
  return %y : f32
}
"""


def saved(tmp_path, data):
    path = tmp_path / "f.mlir"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize(
    "data",
    [
        PROGRAM.replace("\n", "\r\n"),
        PROGRAM.replace("\n", "\r"),
        "\ufeff" + PROGRAM,
        f"\x1b[1;32m{PROGRAM}\x1b[0m",
        b"// caf\xe9\n" + PROGRAM.encode(),
        "// RUN: mlir-opt %s | FileCheck %s\n// CHECK: {{.*}} <<(\n" + PROGRAM,
        "// -----// IR Dump After CSE (cse) //----- //\n" + PROGRAM,
        PROGRAM + "// CHECK: // -----// IR Dump After CSE (cse) //----- //\n" * 2,
        parse(PROGRAM).handle.get_asm(print_generic_op_form=True),
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    assert load(saved(tmp_path, data)).text == parse(PROGRAM).text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (PROGRAM.replace("negf %x", "negf %z"), r"f\.mlir:2:19: use of undeclared SSA value"),
        (PROGRAM.replace("arith.negf", "arith.nope"), r"f\.mlir:2:\d+: custom op 'arith\.nope'"),
        (PROGRAM.replace("-> f32", "-> f64"), r"f\.mlir:3:3: type of return operand"),
        (
            "\n%0 = linalg.reduce { arith.addf } ins(%a : tensor<2xf32>) outs(%b : tensor<f32>) dimensions = [0\n%1",
            r"f\.mlir:2:\d+: expected '\]'",
        ),
        (PROGRAM[:40], r"f\.mlir:2:"),
        ("// nothing\n", "no operations"),
        (PROGRAM.encode("utf-16"), "UTF-16"),
        (b"ML\xefR" + bytes(range(64)), r"f\.mlir: "),
        ("\n" + "module {" * 20_000, rf"f\.mlir:2: brackets are nested more than {MAX_NESTING}"),
        ("// " + ")" * 999 + "\n" + '"a.b"() {a = ' + "[" * 999, "nested more than"),
    ],
    ids=range(10),
)
def test_bad_files_name_place_and_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, data))


def test_bytecode(tmp_path):
    data = io.BytesIO()
    parse(PROGRAM).handle.write_bytecode(data)
    assert load(saved(tmp_path, data.getvalue())).text == parse(PROGRAM).text


def test_ops_are_placed_in_the_file_not_at_their_debug_locations():
    text = PROGRAM.replace(": f32\n", ': f32 loc(callsite("a(".py":90:1 at #here))\n', 1)
    text = text.replace('"a(".py"', '"a(.py"') + '#here = loc("b.py":7:1)'
    assert parse(text).ops[2].label == "%y (arith.negf, line 2)"


def test_split_cases_share_a_module_and_keep_their_lines():
    case = "#m = affine_map<() -> (N)>\nfunc.func @f() {\n call @f() : () -> ()\n return\n}\n"
    broken = "// expected-error @+1 {{nope}}\nnope\n"
    snapshot = parse("// -----\n".join([case.replace("N", "1"), broken, case.replace("N", "2")]))
    assert [(f.name, f.op.source.line) for f in functions(snapshot.root)] == [("f", 2), ("f_2", 11)]
    assert [op.attributes["callee"] for op in snapshot.ops if op.name == "func.call"] == [
        "f",
        "f_2",
    ]
    assert [note for _, note in snapshot.notes] == [
        "read @f as @f_2",
        "left out a case that expects an error",
    ]


def test_cases_in_modules_of_their_own_get_function_names_of_their_own():
    case = "module attributes {my.target} {\n" + PROGRAM + "}\n"
    snapshot = parse("// -----\n".join([case, PROGRAM, case]))
    found = [(f.name, f.op.source.line) for f in functions(snapshot.root)]
    assert found == [("f", 2), ("f_2", 8), ("f_3", 14)]


@given(st.integers(0, len(PROGRAM)), st.integers(0, 12), st.text('%"{}<>()x:\n\\/0#', max_size=6))
def test_damaged_text_loads_or_is_refused_with_a_line(start, length, noise):
    try:
        assert (
            parse(PROGRAM[:start] + noise + PROGRAM[start + length :]).root.name == "builtin.module"
        )
    except InputError as error:
        assert error.source.line > 0
