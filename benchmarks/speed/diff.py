"""`irwb diff -o x.svg` at 10,000 ops, as a whole command, beside `--view-op-graph` and `dot`."""

import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

from benchmarks.speed.chains import tangle
from benchmarks.speed.harness import (
    figure,
    median_of,
    print_table,
    require,
    run,
    scratch,
    target,
    tool,
)

_OPS = 10_000
# pygraphviz carries Graphviz's layouts but no `dot` command.
_DOT = "import sys, pygraphviz; pygraphviz.AGraph(sys.argv[1]).draw(sys.argv[2], prog='dot')"


def measure(settings):
    make = partial(tangle, _OPS, settings.seed)
    plain = make()
    # Each is the IR before, the IR after or a pipeline, and a word that the caption must have.
    cases = {
        "values renamed": (plain, make(prefix="w"), "no "),
        "one op inserted": (plain, make(insert=True), "1 added"),
        "every type changed": (plain, make(element="f16"), "changed"),
        "every attribute changed": (plain, make(fastmath="fastmath<fast>"), "9,999 changed"),
        "linalg, every type": (make(generic=True), make(generic=True, element="f16"), "changed"),
        "a pass replaces every op": (plain, "convert-elementwise-to-linalg", "9,999"),
    }
    with scratch() as folder:
        print_table([_row(folder, name, *case) for name, case in settings.chosen(cases).items()])
        if not settings.only:
            peer = _peer(folder, plain, 120 if settings.large else 20)
            print(f"`iree-opt --view-op-graph` and `dot`, on one side alone: {peer}")


def _row(folder, name, before, after, wanted):
    old, new, picture = folder / "before.mlir", folder / "after.mlir", folder / "diff.svg"
    old.write_text(before)
    new.write_text(after)
    other = ["--against", new] if "\n" in after else ["-p", after]

    def sample():
        picture.unlink(missing_ok=True)
        seconds, done = run(tool("irwb"), "diff", old, *other, "-o", picture)
        require(wanted in done.stderr.lower(), f"{name}: the diff says {done.stderr}")
        require(ElementTree.parse(picture).getroot().tag.endswith("svg"), f"{name}: no picture")
        return seconds

    seconds = median_of(sample, 3)
    return {"Change": name, "Seconds": seconds, "Target": target("2 s", seconds < 2)}


def _peer(folder, text, patience):
    source, graph = folder / "peer.mlir", folder / "peer.dot"
    source.write_text(text)
    seconds, done = run(tool("iree-opt"), "--view-op-graph", source)
    graph.write_text(done.stderr)
    try:
        seconds += run(sys.executable, "-c", _DOT, graph, folder / "peer.svg", timeout=patience)[0]
    except subprocess.TimeoutExpired:
        return f"stopped after {patience} s"
    return f"{figure(seconds)} s"
