"""What was measured for each step, as data, as JSON and as a table."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpu.memory_system import Bandwidth
from gpu.plan import Plan
from gpu.replay import Measurement
from gpu.units import size

JSON_VERSION = 1
_NOISE_SHARE = 0.03
_NOISE_MS = 0.002
_KERNELS_SHOWN = 8


@dataclass(frozen=True)
class KernelTiming:
    name: str
    label: str
    op_id: int | None
    median_ms: float
    spread_ms: float
    bytes_moved: int

    @property
    def gb_per_second(self) -> float:
        return _rate(self.bytes_moved, self.median_ms)


@dataclass(frozen=True)
class StepTiming:
    """`median_ms` is None if the step was not timed. `problem` says why, or what else is amiss."""

    index: int
    name: str
    backend: str
    plan: Plan | None = None
    measurement: Measurement | None = None
    same_as: int | None = None
    """An earlier step that launches just the same, and whose measurement this is."""
    problem: str = ""
    is_wrong: bool = False
    """Whether the problem is a wrong result, rather than one that could not be checked."""

    @property
    def median_ms(self) -> float | None:
        return self.measurement.median_ms if self.measurement else None

    @property
    def spread_ms(self) -> float:
        return self.measurement.spread_ms if self.measurement else 0.0

    @property
    def repeats(self) -> int:
        return self.measurement.repeats if self.measurement else 0

    @property
    def bytes_moved(self) -> int:
        return self.plan.bytes_moved if self.plan else 0

    @property
    def peak_bytes(self) -> int:
        return self.plan.peak_bytes if self.plan else 0

    @property
    def gb_per_second(self) -> float:
        return _rate(self.bytes_moved, self.median_ms)

    @property
    def kernels(self) -> list[KernelTiming]:
        """One for each launch."""
        if not (self.plan and self.measurement):
            return []
        return [
            KernelTiming(launch.kernel.name, launch.label, launch.op_id, *ms, launch.bytes_moved)
            for launch, ms in zip(self.plan.launches, self.measurement.launches, strict=True)
        ]

    @property
    def check(self) -> str:
        return "mismatch" if self.is_wrong else "unchecked" if self.problem else "ok"

    def with_problem(self, problem: str, is_wrong: bool = False) -> "StepTiming":
        """The first problem is kept, unless the new one is graver."""
        if (is_wrong, bool(problem)) <= (self.is_wrong, bool(self.problem)):
            return self
        return dataclasses.replace(self, problem=problem, is_wrong=is_wrong)

    def with_disagreement(self, what: str) -> "StepTiming":
        blame = f"the {self.backend} backend disagrees with the reference on this IR"
        return self.with_problem(f"{blame}: {what}", is_wrong=True)

    def repeating(self, other: "StepTiming") -> "StepTiming":
        """This step, given that it launches just what `other` does."""
        timing = dataclasses.replace(
            self, plan=self.plan or other.plan, measurement=other.measurement, same_as=other.index
        )
        return timing.with_problem(other.problem, other.is_wrong)

    def is_within_noise_of(self, other: "StepTiming") -> bool:
        if self.median_ms is None or other.median_ms is None:
            return False
        noise = max(self.spread_ms, other.spread_ms, _NOISE_SHARE * other.median_ms, _NOISE_MS)
        return abs(self.median_ms - other.median_ms) <= noise


def problems(steps: Sequence[StepTiming]) -> list[str]:
    """A line for each note and problem, but none twice in a row."""
    lines: list[str] = []
    earlier: set[str] = set()
    for step in steps:
        found = [f"note: {note}" for note in step.plan.notes] if step.plan else []
        found += [f"{step.check}: {step.problem}"] if step.problem else []
        lines += [
            f"step {step.index} ({step.name}): {text}" for text in found if text not in earlier
        ]
        earlier = set(found)
    return lines


def exit_status(steps: Sequence[StepTiming]) -> int:
    if any(step.is_wrong for step in steps):
        return 1
    return 3 if any(step.problem for step in steps) else 0


def report_json(
    steps: Sequence[StepTiming], device: str, bandwidth: Bandwidth, function: str
) -> dict[str, Any]:
    return {
        "version": JSON_VERSION,
        "backend": steps[0].backend,
        "device": device,
        "function": function,
        "bandwidth_gb_per_second": dataclasses.asdict(bandwidth),
        "steps": list(map(_step_json, steps)),
    }


def _step_json(step: StepTiming) -> dict[str, Any]:
    return {
        "index": step.index,
        "pass": step.name,
        "median_ms": step.median_ms,
        "spread_ms": step.spread_ms,
        "repeats": step.repeats,
        "kernels": len(step.kernels),
        "bytes_moved": step.bytes_moved,
        "peak_bytes": step.peak_bytes,
        "same_as": step.same_as,
        "check": step.check,
        "problem": step.problem or None,
        "notes": step.plan.notes if step.plan else [],
        "launches": [dataclasses.asdict(kernel) for kernel in step.kernels],
    }


def table(steps: Sequence[StepTiming], bandwidth: Bandwidth) -> str:
    """A row for each step and, below it, for each of its slowest kernels."""
    rows = [["step", "ms", "spread", "speed-up", "kernels", "moved", "GB/s", "peak", "check"]]
    first = next((step for step in steps if step.median_ms is not None), None)
    for step in steps:
        title = f"{step.index} {step.name}"
        if step.median_ms is None or first is None:
            rows.append([title, "-", *[""] * 6, step.check])
        elif step.same_as is not None:
            rows.append([title, f"as {step.same_as}", *[""] * 6, step.check])
        else:
            times = [f"{step.median_ms:.3f}", f"{step.spread_ms:.3f}", _speed_up(step, first)]
            traffic = [size(step.bytes_moved), f"{step.gb_per_second:.1f}"]
            peak = size(step.peak_bytes)
            rows.append([title, *times, str(len(step.kernels)), *traffic, peak, step.check])
            rows += _kernel_rows(step.kernels)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
    memory = f"This device reads {bandwidth.read:.0f} GB/s and copies {bandwidth.copy:.0f} GB/s."
    return "\n".join([*lines, memory])


def _kernel_rows(kernels: list[KernelTiming]) -> list[list[str]]:
    slowest = sorted(range(len(kernels)), key=lambda n: -kernels[n].median_ms)[:_KERNELS_SHOWN]
    rows = []
    for kernel in (kernels[position] for position in sorted(slowest)):
        title = f"    {kernel.label or kernel.name}{' finish' * kernel.name.endswith('_finish')}"
        traffic = [size(kernel.bytes_moved), f"{kernel.gb_per_second:.1f}"]
        rows.append([title, f"{kernel.median_ms:.3f}", "", "", "", *traffic, "", ""])
    if len(kernels) > len(rows):
        rows.append([f"    and {len(kernels) - len(rows)} faster ones", *[""] * 8])
    return rows


def _speed_up(step: StepTiming, first: StepTiming) -> str:
    if step is first or not (step.median_ms and first.median_ms):
        return ""
    return "noise" if step.is_within_noise_of(first) else f"{first.median_ms / step.median_ms:.2f}x"


def _rate(nbytes: int, milliseconds: float | None) -> float:
    return nbytes / milliseconds / 1e6 if milliseconds else 0.0
