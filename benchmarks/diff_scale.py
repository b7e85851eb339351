"""Time `irwb diff -o x.svg`, as a whole command, on large modules.

python benchmarks/diff_scale.py [--ops 10000] [--keep FOLDER]
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY = ("arith.addf", "arith.mulf", "arith.subf")
GENERIC = """%v{n} = linalg.generic
    {{indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}}
    ins({a}, {b} : {type}, {type}) outs(%v0 : {type}) {{
  ^bb0(%a: {element}, %b: {element}, %out: {element}):
    %r = {name} %a, %b : {element}
    linalg.yield %r : {element}
}} -> {type}"""


def module(ops, *, element="f32", prefix="v", insert=False, generic=False, fastmath=""):
    """A chain in which each op also reads one of the few before it."""
    rng, type = random.Random(0), f"tensor<64x{element}>"
    count = ops // 3 if generic else ops
    names, lines = ["%v0"], []
    for n in range(1, count):
        name, a, b = rng.choice(BINARY), names[-1], rng.choice(names[-5:])
        plain = f"%v{n} = {name} {a}, {b} {fastmath} : {type}"
        fields = {"n": n, "a": a, "b": b, "name": name, "type": type, "element": element}
        lines.append(GENERIC.format(**fields) if generic else plain)
        names.append(f"%v{n}")
        if insert and n == count // 2:
            lines.append(f"%new = math.exp %v{n} : {type}")
            names[-1] = "%new"
    head = f"#id = affine_map<(i) -> (i)>\nfunc.func @chain(%v0: {type}) -> {type} {{"
    text = "\n".join([head, *lines, f"return {names[-1]} : {type}", "}"])
    return text.replace("%v", f"%{prefix}")


def cases(ops):
    """Each case's name, its input, and either the IR after or a pipeline."""
    plain, generic = module(ops), module(ops, generic=True)
    yield "renamed", plain, module(ops, prefix="w"), None
    yield "one op inserted", plain, module(ops, insert=True), None
    yield "every type changed", plain, module(ops, element="f16"), None
    yield "every attribute changed", plain, module(ops, fastmath="fastmath<fast>"), None
    yield "linalg, every type changed", generic, module(ops, generic=True, element="f16"), None
    yield "a pass replaces every op", plain, None, "convert-elementwise-to-linalg"


def cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="leave the inputs and pictures in this folder")
    options = parser.parse_args()
    irwb = Path(sys.executable).with_name("irwb")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for number, (name, before, after, pipeline) in enumerate(cases(options.ops)):
            old, new = folder / f"{number}-before.mlir", folder / f"{number}-after.mlir"
            old.write_text(before)
            new.write_text(after or "")
            other = ["-p", pipeline] if pipeline else ["--against", new]
            command = [irwb, "diff", old, *other, "-o", folder / f"{number}.svg"]
            seconds, used = [], cpu_seconds()
            for _ in range(options.repeats):
                start = time.perf_counter()
                done = subprocess.run(command, check=True, capture_output=True, text=True)
                seconds.append(time.perf_counter() - start)
            caption = done.stderr.strip().partition(": ")[2]
            wall, cpu = statistics.median(seconds), (cpu_seconds() - used) / options.repeats
            print(f"{name:27} {wall:5.2f} s ({cpu:.2f} s CPU)  {caption}", flush=True)


if __name__ == "__main__":
    main()
