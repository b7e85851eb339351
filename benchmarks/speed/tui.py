"""How soon the terminal UI shows IR, beside `xdsl-gui`, and how soon it answers keys."""

import os
import statistics
from functools import partial

from benchmarks.speed.chains import repeated, sums
from benchmarks.speed.harness import (
    median_of,
    print_table,
    run,
    scratch,
    take_turns,
    target,
    tool,
)
from benchmarks.speed.programs import var_mean
from benchmarks.speed.terminal import Terminal

_LEADS = {100: 4, 1000: 4, 10_000: 12}
_KEY_OPS = 100_000
_KEYS = {
    "down": [b"j"],
    "page down": [b"\x1b[6~"],
    "end, home": [b"G", b"g"],
    "next change": [b"c"],
    "one or two columns": [b"v"],
    "zoom": [b"+"],
    "previous, next step": [b"[", b"]"],
    "graph, text": [b"2", b"1"],
    "theme": [b"t"],
    "help, close": [b"?"],
}
_PRESSES = 6
_IR, _PARSED = "arith.addf", "This is the input"


def first_frames(settings):
    rows = []
    with scratch() as folder:
        for name, ops in settings.chosen({f"{ops:,}": ops for ops in _LEADS}).items():
            file = folder / "chain.mlir"
            file.write_text(repeated(sums, ops))
            shown = median_of(partial(_ours, _IR, file), 5)
            parsed = median_of(partial(_ours, _PARSED, file), 3)
            theirs = median_of(partial(_xdsl, file), 1 if ops > 1000 else 3)
            times = {"Ours, s": shown, "Parsed, s": parsed, "xdsl-gui, s": theirs}
            verdict = target(f"{_LEADS[ops]}x", theirs >= _LEADS[ops] * shown)
            rows.append({"Ops": name, **times, "Ratio": theirs / shown, "Target": verdict})
    print_table(rows)


def log(settings):
    """The log of a whole compile, beside the small file that was compiled."""
    with scratch() as folder:
        small, dumps = folder / "small.mlir", folder / "compile.log"
        small.write_text(var_mean((128, 24, 48, 384), (0, 1, 2)).text)
        flags = ["--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host"]
        flags += ["--mlir-print-ir-after-all", "--mlir-disable-threading"]
        text = run(tool("iree-compile"), small, *flags, "-o", folder / "small.vmfb")[1].stderr
        dumps.write_text(text)
        times = take_turns({file: partial(_ours, _IR, file) for file in (small, dumps)}, 5)
    ratio = times[dumps] / times[small]
    row = {
        "Log": f"{text.count('IR Dump After')} dumps, {len(text) / 1e6:.1f} MB",
        "First frame, s": times[dumps],
        "Of the small file, s": times[small],
        "Ratio": ratio,
        "Target": target("2x", ratio <= 2),
    }
    print_table([row])


def keys(settings):
    """On a diff of 100,000 ops, from the key until the last byte that it causes."""
    with scratch() as folder:
        file = folder / "chain.mlir"
        file.write_text(repeated(sums, _KEY_OPS))
        terminal = Terminal(str(file), "-p", "canonicalize")
        terminal.wait_for(_PARSED)
        os.write(terminal.end, b"]")
        ready = terminal.wait_for("One column")
        terminal.wait_until_quiet(2)
        rows = [_key_row(terminal, *key) for key in settings.chosen(_KEYS).items()]
        os.write(terminal.end, b"r")
        terminal.wait_for("verifying")
        leaving = terminal.quit() * 1e3
    print_table(rows)
    print(f"The diff is up after {ready:.1f} s. Quitting while verifying takes {leaving:.0f} ms.")


def _key_row(terminal, name, keys):
    times = [terminal.press(keys[n % len(keys)]) * 1e3 for n in range(_PRESSES)]
    median = statistics.median(times)
    verdict = target("50 ms", median <= 50)
    return {"Key": name, "Median, ms": median, "Worst, ms": max(times), "Target": verdict}


def _ours(text, file):
    terminal = Terminal(str(file))
    seconds = terminal.wait_for(text)
    terminal.quit()
    return seconds


def _xdsl(file):
    terminal = Terminal(str(file), program="xdsl-gui")
    try:
        return terminal.wait_for(_IR)
    finally:
        terminal.kill()
