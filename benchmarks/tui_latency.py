"""How soon the terminal UI shows IR, and how soon it answers keys.

    python benchmarks/tui_latency.py [--key-ops 100000]

The installed `irwb` runs in a pseudo-terminal of 200x60, so start-up and drawing both count.
"""

import argparse
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

COLUMNS, LINES = 200, 60
QUIET_SECONDS = 0.25
STYLES = re.compile(rb"\x1b\[[0-9;]*m")
KEYS = {
    "down": [b"j"],
    "page down": [b"\x1b[6~"],
    "end, home": [b"G", b"g"],
    "next change": [b"c"],
    "one or two columns": [b"v"],
    "zoom": [b"+"],
}


def chain(ops: int) -> str:
    """A function of so many ops, of which `canonicalize` removes one in ten."""
    lines = ["func.func @chain(%v0: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {"]
    lines.append("  %one = arith.constant dense<1.0> : tensor<8xf32>")
    for n in range(1, ops):
        name, other = ("addf", "%y") if n % 10 else ("mulf", "%one")
        lines.append(f"  %v{n} = arith.{name} %v{n - 1}, {other} : tensor<8xf32>")
    return "\n".join([*lines, f"  return %v{ops - 1} : tensor<8xf32>", "}", ""])


class Terminal:
    def __init__(self, *arguments: str) -> None:
        self.end, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        command = [str(Path(sys.executable).with_name("irwb")), *arguments]
        environment = {"TERM": "xterm-256color", "COLUMNS": str(COLUMNS), "LINES": str(LINES)}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command, stdin=inner, stdout=inner, stderr=inner, env=os.environ | environment
        )
        os.close(inner)
        self.seen = b""

    def read(self, patience: float) -> bool:
        if not select.select([self.end], [], [], patience)[0]:
            return False
        self.seen += os.read(self.end, 2**20)
        return True

    def wait_for(self, text: str) -> float:
        """The seconds from the start until the text is drawn."""
        while text.encode() not in STYLES.sub(b"", self.seen):
            if not self.read(120):
                raise TimeoutError(f"{text!r} never appeared")
        return time.perf_counter() - self.started

    def wait_until_quiet(self, seconds: float) -> float:
        """The time at which the last byte came."""
        last = time.perf_counter()
        while self.read(seconds):
            last = time.perf_counter()
        self.seen = b""
        return last

    def press(self, key: bytes) -> float:
        """The seconds until all that the key causes has been drawn."""
        start = time.perf_counter()
        os.write(self.end, key)
        self.read(5)
        return self.wait_until_quiet(QUIET_SECONDS) - start

    def quit(self) -> float:
        start = time.perf_counter()
        os.write(self.end, b"q")
        try:
            while self.read(10):
                pass
        except OSError:  # The terminal has closed.
            pass
        self.process.wait(10)
        os.close(self.end)
        return time.perf_counter() - start


def first_frame(file: Path, repeats: int) -> tuple[float, float]:
    """Until the IR's text is up, and until it is parsed and its ops can be selected."""
    times = []
    for _ in range(repeats):
        terminal = Terminal(str(file), "-p", "canonicalize")
        times.append((terminal.wait_for("arith.addf"), terminal.wait_for("This is the input")))
        terminal.quit()
    text, parsed = zip(*times, strict=True)
    return statistics.median(text), statistics.median(parsed)


def key_latencies(file: Path, repeats: int) -> None:
    terminal = Terminal(str(file), "-p", "canonicalize")
    terminal.wait_for("This is the input")
    os.write(terminal.end, b"]")
    print(f"  the diff of canonicalize is up after {terminal.wait_for('One column'):.1f} s")
    terminal.wait_until_quiet(2)
    for name, keys in KEYS.items():
        times = [terminal.press(keys[n % len(keys)]) * 1000 for n in range(repeats)]
        print(f"  {name:<20}{statistics.median(times):6.0f} ms, at worst {max(times):.0f}")
    os.write(terminal.end, b"r")
    terminal.wait_for("verifying")
    print(f"  {'quit while verifying':<20}{terminal.quit() * 1000:6.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frame-ops", type=int, nargs="*", default=[100, 1000, 10_000])
    parser.add_argument("--key-ops", type=int, nargs="*", default=[100_000])
    parser.add_argument("--repeats", type=int, default=6)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "chain.mlir")
        for ops in arguments.frame_ops:
            file.write_text(chain(ops))
            text, parsed = first_frame(file, arguments.repeats)
            print(
                f"{ops:>7,} ops: first frame with IR {text:.2f} s, parsed and linked {parsed:.2f} s"
            )
        for ops in arguments.key_ops:
            file.write_text(chain(ops))
            print(f"Keys at {ops:,} ops, until the last byte is drawn:")
            key_latencies(file, arguments.repeats)


if __name__ == "__main__":
    main()
