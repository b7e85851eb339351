"""Each buffer's lifetime and what shares it, before the step and after."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from gpu.units import size
from workbench.tui.position import Selection
from workbench.tui.text import Line, Run, counted, width_of, wrap
from workbench.tui.views.report import Report
from workbench.tui.widgets.document import Entry, prose

if TYPE_CHECKING:
    from workbench.tui.programs import Lifetime, Program
    from workbench.tui.scene import Scene

_MOST_BUFFERS = 40
_MOST_TENANTS = 4
_SIZE_COLUMN = 10
_WIDEST_TICK = 8
_ACCESSES = {"read": ("r", "info"), "write": ("W", "warning"), "update": ("U", "special")}
_LEGEND: Line = [
    ("Time runs right, a kernel at a time: ", "dim"),
    ("━", "faint"),
    (" live  ", "dim"),
    *(
        run
        for access, (letter, role) in _ACCESSES.items()
        for run in ((letter, f"bold {role}"), (f" {access}  ", "dim"))
    ),
]


class BuffersView(Report):
    def show(self, scene: Scene) -> None:
        self.jobs.drop("buffers")
        self.wait("Planning…" if scene.diff else scene.why_only_text)
        if (diff := scene.diff) is None:
            return

        def work(job: object) -> list[Program]:
            sides = dict.fromkeys([diff.before, diff.after])
            return [scene.session.program(snapshot, "cpu") for snapshot in sides]

        def done(programs: list[Program]) -> None:
            self.write(lambda width: _entries(scene, programs, width))

        self.jobs.start("buffers", "planning the buffers", work, done, self.give_up)


def _entries(scene: Scene, programs: list[Program], width: int) -> Iterator[Entry]:
    *earlier, after = programs
    yield Entry(_peaks(programs[0], after))
    yield Entry(_LEGEND)
    ticks = max(program.launches for program in programs) + 1
    timeline = min(ticks * _WIDEST_TICK, width // 3 + 8)
    for before in earlier:
        yield _heading(f"Before: {scene.sides[0]}", before)
        yield from _buffers(before, lambda op: scene.pair(before=op), ticks, timeline, width)
    yield _heading(f"After: {scene.sides[1]}" if earlier else scene.sides[1], after)
    yield from _buffers(after, lambda op: scene.pair(after=op), ticks, timeline, width)


def _peaks(before: Program, after: Program) -> Line:
    old, new = before.peak_bytes, after.peak_bytes
    if old == new:
        return [
            ("Peak memory ", "bold"),
            (size(new), ""),
            (", as before" * (before is not after), "dim"),
        ]
    word, role = ("less", "good") if new < old else ("more", "bad")
    change = f"  {size(abs(new - old))} {word}", role if abs(new - old) > old / 100 else "dim"
    return [("Peak memory ", "bold"), (f"{size(old)} → {size(new)}", ""), change]


def _heading(title: str, program: Program) -> Entry:
    facts = f"  {counted(len(program.buffers), 'buffer')}, {counted(program.launches, 'kernel')}"
    return Entry([(title, "heading"), (facts, "dim")])


def _buffers(
    program: Program, select: Callable[[int], Selection], ticks: int, timeline: int, width: int
) -> Iterator[Entry]:
    by_size = sorted(program.buffers, key=lambda life: -life.nbytes)
    shown, rest = set(map(id, by_size[:_MOST_BUFFERS])), by_size[_MOST_BUFFERS:]
    for life in program.buffers:
        if id(life) in shown:
            line = [(size(life.nbytes).rjust(_SIZE_COLUMN - 1) + " ", "")]
            line += [*_timeline(life, ticks, timeline), (" ", "")]
            target = select(life.op_ids[0]) if life.op_ids else None
            margin = width_of(line)
            first, *others = wrap(_tenants(life), width - margin, 2)
            yield Entry([*line, *first], target)
            yield from (Entry([(" " * margin, ""), *other], target) for other in others)
    if rest:
        total = size(sum(life.nbytes for life in rest))
        yield prose(f"  and {counted(len(rest), 'smaller buffer')}, {total} in all", "dim")
    yield from (Entry([(f"  ! {note}", "warning")], indent=4) for note in program.notes)


def _timeline(life: Lifetime, ticks: int, width: int) -> list[Run]:
    """Where several kernels fall in one cell, a write shows rather than a read."""
    first = life.first * width // ticks
    end = max(first + 1, life.end * width // ticks)
    role = "good" if life.is_input and life.is_output else "faint"
    cells = [("━", role) if first <= x < end else (" ", "") for x in range(width)]
    for tick, access in sorted(life.accesses.items(), key=lambda item: item[1] != "read"):
        letter, role = _ACCESSES[access]
        cells[(2 * tick + 1) * width // (2 * ticks)] = letter, f"bold {role}"
    return cells


def _tenants(life: Lifetime) -> list[Run]:
    names = life.tenants or ["unused"]
    if len(names) > _MOST_TENANTS:
        names = [*names[:2], "…", names[-1]]
    shared = life.is_input and life.is_output and len(names) > 1
    return [
        (" → ".join(names), "bold" if life.is_input or life.is_output else "dim"),
        ("  shared" * shared, "good"),
    ]
