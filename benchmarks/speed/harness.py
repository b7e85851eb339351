"""Timing and tables, for every row. It needs only the standard library, so a bundle carries it."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

_PAUSE_SECONDS = 0.02


@dataclass(frozen=True)
class Settings:
    seed: int
    only: str = ""
    large: bool = False

    def chosen(self, cases):
        return {name: case for name, case in cases.items() if self.only in name}


def timed(call):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def take_turns(samplers, repeats):
    """The median of each sampler's answers. Taking turns spreads a change in load over all.

    The pause lets one library's threads fall asleep before the next starts.
    """
    samples = {name: [] for name in samplers}
    for _ in range(repeats):
        for name, sample in samplers.items():
            time.sleep(_PAUSE_SECONDS)
            samples[name].append(sample())
    return {name: statistics.median(times) for name, times in samples.items()}


def median_of(sample, repeats):
    return take_turns({"": sample}, repeats)[""]


def tool(name):
    """A command that is installed beside this Python."""
    return str(Path(sys.executable).with_name(name))


def run(*command, timeout=600):
    """The seconds that a whole command takes, and what it printed. It has to succeed."""
    seconds, done = timed(
        lambda: subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    )
    require(done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}")
    return seconds, done


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def require(condition, message):
    """The time of a wrong answer is worth nothing."""
    if not condition:
        sys.exit(f"error: {message}")


def target(text, is_met):
    return f"{text}: {'met' if is_met else '**missed**'}"


def figure(number):
    """Three significant digits, without an exponent."""
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}".rstrip(".")


def print_table(rows):
    """Markdown, from a dictionary of columns for each row."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    print("|", " | ".join(columns), "|")
    print("|---" * len(columns) + "|")
    for row in rows:
        cells = (row.get(name, "-") for name in columns)
        print("|", " | ".join(c if isinstance(c, str) else figure(c) for c in cells), "|")
    print(flush=True)
