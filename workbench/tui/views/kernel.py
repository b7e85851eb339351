"""The kernels that the IR becomes, in CUDA or in C."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gpu.units import size
from ir.errors import WorkbenchError
from workbench.tui.keys import KERNEL_KEYS, bindings
from workbench.tui.position import Selection
from workbench.tui.text import Line, counted, fit, with_role
from workbench.tui.views.base import Learned, View
from workbench.tui.widgets.code import Code

if TYPE_CHECKING:
    from gpu.plan import Target
    from workbench.tui.programs import Program
    from workbench.tui.scene import Scene

_LANGUAGES = {"cuda": "CUDA", "cpu": "C"}


class SourceLine(NamedTuple):
    """With `detail`, it is the heading of a kernel."""

    text: str
    op_id: int | None = None
    detail: str | None = None
    bytes_moved: int = 0


class KernelView(Code, View):
    BINDINGS = bindings(KERNEL_KEYS)

    def __init__(self) -> None:
        super().__init__()
        self.target: Target = "cuda"
        self.lines: list[SourceLine] = []
        self._kernels = 0

    @property
    def captions(self) -> list[str]:
        kernels = f": {counted(self._kernels, 'kernel')}" if self.count else ""
        return [_LANGUAGES[self.target] + kernels]

    @property
    def variant(self) -> str:
        return f"Show {_LANGUAGES[self._other_target]}"

    @property
    def _other_target(self) -> Target:
        return "cpu" if self.target == "cuda" else "cuda"

    def action_variant(self) -> None:
        self.target = self._other_target
        if self.scene:
            self.show(self.scene)
        self.post_message(Learned())

    def show(self, scene: Scene) -> None:
        self.jobs.drop("kernel")
        self.notice = [("Generating…" if scene.diff else scene.why_only_text, "dim")]
        self.set_rows(0)
        if (diff := scene.diff) is None:
            return
        target = self.target

        def work(job: object) -> tuple[list[SourceLine], int]:
            program = scene.session.program(diff.after, target)
            return list(_source(program, target)), len(program.kernels)

        self.jobs.start(
            "kernel", f"generating {_LANGUAGES[target]}", work, self._list, self._failed
        )

    def reveal(self, selection: Selection) -> None:
        """An op inside a loop nest is in the kernel of the nest; one removed, in its heirs'."""
        if not (self.scene and self.scene.diff and self.count):
            return
        op = self.scene.op_of(selection)
        ops = self.scene.diff.became(op.id) if op and selection.after is None else [op]
        wanted = {found.id for op in ops if op for found in (op, *op.ancestors())}
        if not self.cursor or self.lines[self.cursor].op_id not in wanted:
            rows = (row for row, line in enumerate(self.lines) if line.op_id in wanted)
            heaviest = max(rows, key=lambda row: self.lines[row].bytes_moved, default=self.cursor)
            self.scroll_y = self.scroll_target_y = heaviest  # Its source is what is wanted.
            self.place_cursor(heaviest)

    def cursor_moved(self) -> None:
        op_id = self.lines[self.cursor].op_id
        if self.scene and op_id is not None:
            self.select(self.scene.pair(after=op_id))

    def action_choose(self) -> None:
        self.move_cursor(self.cursor)
        self.act("view(0)")

    def row_text(self, index: int) -> str:
        return self.lines[index].text

    def draw_row(self, index: int, width: int) -> list[Line]:
        text, _, detail, _ = self.lines[index]
        if detail is None:
            return self.code_lines(text, width, "c")
        return [with_role(fit([(f"{text}  ", "heading"), (detail, "dim")], width), "resting")]

    def _list(self, listed: tuple[list[SourceLine], int]) -> None:
        self.lines, self._kernels = listed
        self.notice = [("This function launches no kernel.", "dim")]
        self.set_rows(len(self.lines))
        self.reveal(self.selection)
        self.post_message(Learned())

    def _failed(self, error: WorkbenchError) -> None:
        self.notice = self.excuse(error)
        self.refresh()


def _source(program: Program, target: Target) -> Iterator[SourceLine]:
    for kernel in program.kernels:
        threads = f"{counted(kernel.grid, 'block')} of {counted(kernel.block, 'thread')}"
        facts = [threads if target == "cuda" else counted(kernel.grid, "task")]
        facts += [f"launched {kernel.launches:,} times"] * (kernel.launches > 1)
        facts.append(f"moves {size(kernel.bytes_moved)}")
        yield SourceLine(kernel.title, kernel.op_id, " · ".join(facts), kernel.bytes_moved)
        yield from (SourceLine(line, kernel.op_id) for line in [*kernel.source.splitlines(), ""])
    if program.helpers:
        yield SourceLine("Helpers", None, "shared by the kernels above")
        yield from map(SourceLine, "\n".join(program.helpers).splitlines())
