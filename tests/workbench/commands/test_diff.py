import json
import subprocess
import sys

import pytest

BEFORE = """func.func @f(%x: f32) -> f32 {
  %a = math.exp %x : f32
  %dead = math.cos %x : f32
  %b = math.exp %x : f32
  %sum = arith.addf %a, %b : f32
  return %sum : f32
}"""
AFTER = BEFORE.replace("  return %sum", "  %root = math.sqrt %sum : f32\n  return %root")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mlir").write_text(BEFORE)
    (tmp_path / "b.mlir").write_text(AFTER)
    return tmp_path


def log(*dumps):
    header = "// -----// IR Dump After Pass{0} (pass-{0}) //----- //\n{1}\n"
    return "".join(header.format(number, dump) for number, dump in enumerate(dumps))


def test_text(irwb, files):
    result = irwb("diff", "a.mlir", "--against", "b.mlir", "--context", 1)
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "a.mlir → b.mlir: 1 added, 1 changed",
        "    ⋮  5 lines the same",
        "    6     6       %3 = arith.addf %0, %2 : f32",
        "          7 +     %4 = math.sqrt %3 : f32",
        "    7       ~     return %3 : f32",
        "          8 ~     return %4 : f32",
        "    8     9     }",
        "    ⋮  1 line the same",
    ]


def test_side_by_side_wraps_to_the_terminal(irwb, files, monkeypatch):
    monkeypatch.setenv("COLUMNS", "61")
    lines = irwb("diff", "a.mlir", "--against", "b.mlir", "--side-by-side").stdout.splitlines()
    assert max(map(len, lines)) <= 61
    assert any("return %3" in line and "return %4" in line for line in lines)


def test_json(irwb, files):
    data = json.loads(irwb("diff", "a.mlir", "-p", "cse", "--json").stdout)
    assert (data["version"], data["added"], data["moved"]) == (1, [], [])
    removed = [
        (op["name"], op["line"], [heir["line"] for heir in op["became"]]) for op in data["removed"]
    ]
    assert removed == [("math.cos", 3, []), ("math.exp", 4, [2])]
    assert [(op["name"], op["reasons"]) for op in data["changed"]] == [("arith.addf", ["operands"])]


@pytest.mark.parametrize(
    ("options", "heading"),
    [
        ([], "a.mlir → cse: 2 removed, 1 changed"),
        (["--step", "cse"], "cse: 2 removed, 1 changed"),
        (["--step", "2"], "symbol-dce: no change"),
        (["--from", "2", "--to", "0"], "symbol-dce → a.mlir: 2 added, 1 changed"),
    ],
)
def test_choosing_steps(irwb, files, options, heading):
    assert (
        irwb("diff", "a.mlir", "-p", "cse,symbol-dce", *options).stdout.splitlines()[0] == heading
    )


def test_graph_views_in_the_terminal(irwb, files):
    def graph(view):
        return irwb("diff", "a.mlir", "--against", "b.mlir", "--graph", "--view", view).stdout

    assert "+ %4 sqrt" in graph("after") and "sqrt" not in graph("before")


@pytest.mark.parametrize(
    ("name", "start"), [("x.svg", b"<?xml"), ("x.PNG", b"\x89PNG"), ("x.dot", b"digraph")]
)
def test_pictures(irwb, files, name, start):
    result = irwb("diff", "a.mlir", "--against", "b.mlir", "-o", name)
    assert (result.exit_code, result.stdout) == (0, "")
    assert (files / name).read_bytes().startswith(start)


def test_a_png_has_letters_with_no_system_fonts_or_graphviz(files):
    """Without a font, any two names of one length would give the same row of empty boxes."""
    (files / "no-fonts.conf").write_text("<fontconfig/>")
    script = """
from workbench.cli import main
for op in ("sin", "tan"):
    open("c.mlir", "w").write(open("a.mlir").read().replace("cos", op))
    try:
        main(["diff", "a.mlir", "--against", "c.mlir", "-o", op + ".png"])
    except SystemExit:
        pass"""
    environment = {"PATH": "", "FONTCONFIG_FILE": str(files / "no-fonts.conf")}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert done.stderr.splitlines() == ["sin.png: 1 changed", "tan.png: 1 changed"]
    assert (files / "sin.png").read_bytes() != (files / "tan.png").read_bytes()


def test_a_dump_that_does_not_parse_is_compared_as_text(irwb, files):
    (files / "log.txt").write_text(log(BEFORE, BEFORE.replace("math.cos", "secret.op \x1b[2J")))
    result = irwb("diff", "log.txt")
    assert result.exit_code == 0 and "cannot be read" in result.stderr
    assert "compared as plain text" in result.stdout and "secret.op  [2J" in result.stdout
    assert irwb("diff", "log.txt", "--json").exit_code == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "x.pdf"], "x.pdf: error: the name must end in .svg, .png or .dot"),
        (["-p", "cse", "--step", "7"], "there is no step '7'; the steps are 0 input, 1 cse"),
        (["-p", "cse,cse", "--step", "cse"], "'cse' is the name of steps 1, 2"),
        (["--step", "1", "--to", "2"], "not both"),
        (["--against", "missing.mlir"], "missing.mlir: error: No such file"),
    ],
)
def test_bad_usage(irwb, files, options, message):
    result = irwb("diff", "a.mlir", *options)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_a_failed_pass_is_not_shown_as_no_change(irwb, files):
    result = irwb("diff", "a.mlir", "-p", "external{tool=false}")
    assert result.exit_code == 1 and result.stdout == ""
