"""The tensor inspector: what an op read and made, on one of its runs."""

from collections.abc import Callable, Iterator

from textual.app import ComposeResult
from textual.content import Content

from ir.errors import InputError, WorkbenchError
from workbench.tui import charts, tensors
from workbench.tui.jobs import Jobs
from workbench.tui.keys import INSPECTOR_KEYS, bindings
from workbench.tui.probes import Probed, Tensor
from workbench.tui.screens.dialog import Dialog, framed
from workbench.tui.screens.prompt import Prompt
from workbench.tui.text import Run, counted, width_of
from workbench.tui.widgets.bar import Bar, Part
from workbench.tui.widgets.document import Document, Entry, heading, prose

_HINT = "] [ tensor · } { # iteration · s slice · esc close"


class Inspector(Dialog[None]):
    BINDINGS = bindings(INSPECTOR_KEYS)

    def __init__(self, probe: Callable[[int], Probed]) -> None:
        """`probe` runs the program to an iteration."""
        super().__init__()
        self.jobs = Jobs(self.call_later, self._give_up)
        self.probed = Probed("", [])
        self.iteration = self.chosen = 0
        self.text = Document()
        self._probe = probe
        self._slices: dict[int, str] = {}
        self._names = Bar(self._tabs, "tabs")
        self._frame = framed("Inspector", _HINT, self._names, self.text)

    def compose(self) -> ComposeResult:
        yield self._frame

    def on_mount(self) -> None:
        self._run_to(0)

    def on_unmount(self) -> None:
        self.jobs.abandon()

    def action_value(self, direction: int) -> None:
        self.action_pick(self.chosen + direction)

    def action_pick(self, number: int) -> None:
        if self.probed.tensors:
            self.chosen = number % len(self.probed.tensors)
            tensor = self.probed.tensors[self.chosen]
            self._names.refresh()
            self.jobs.start(
                "study",
                "summarising",
                lambda job: (tensor.statistics, tensor.errors),
                lambda _: self._show(tensor),
            )

    def action_iteration(self, direction: int) -> None:
        if 0 <= self.iteration + direction < self.probed.runs:
            self._run_to(self.iteration + direction)

    def action_ask_iteration(self) -> None:
        last = self.probed.runs - 1

        def check(text: str) -> None:
            if not (text.strip().isdecimal() and len(text) < 20 and int(text) <= last):
                raise InputError(f"give a number from 0 to {last}")

        def go(text: str | None) -> None:
            if text:
                self._run_to(int(text))

        if last >= 0:
            self.app.push_screen(Prompt(f"Run to iteration (0 to {last})", check=check), go)

    def action_ask_slice(self) -> None:
        if not self.probed.tensors:
            return
        tensor = self.probed.tensors[self.chosen]

        def cut(text: str | None) -> None:
            if text is not None:
                self._slices[self.chosen] = text
                self.action_pick(self.chosen)

        title = f"Slice of {list(tensor.array.shape)}, as in NumPy"
        spelling = self._window(tensor).spelling
        prompt = Prompt(title, spelling, check=lambda text: tensors.window(tensor.array, text))
        self.app.push_screen(prompt, cut)

    def _run_to(self, iteration: int) -> None:
        self.iteration = iteration
        self._tell("Running to this op… esc stops it.", "dim")
        self.jobs.drop("study")
        self.jobs.start("probe", "running", lambda job: self._probe(iteration), self._arrive)

    def _arrive(self, probed: Probed) -> None:
        self.probed = probed
        self._frame.border_title = Content(probed.title)
        if not probed.tensors:
            cause = (
                "has no tensor or scalar to show" if probed.runs else "never ran on these inputs"
            )
            self._tell(f"This op {cause}.", "dim")
        self.action_pick(self.chosen)

    def _give_up(self, error: WorkbenchError) -> None:
        self._tell(str(error), "warning")

    def _tell(self, notice: str, role: str) -> None:
        self.text.notice = [(notice, role)]
        self.text.write(lambda width: ())
        self._names.refresh()

    def _window(self, tensor: Tensor) -> tensors.Window:
        try:
            return tensors.window(tensor.array, self._slices.get(self.chosen, ""))
        except InputError:  # In this iteration the tensor has another shape.
            return tensors.window(tensor.array)

    def _show(self, tensor: Tensor) -> None:
        window = self._window(tensor)
        self.text.write(lambda width: _entries(tensor, window, width))

    def _tabs(self, width: int) -> list[Part]:
        runs = self.probed.runs
        where: list[Run] = [(f" iteration {self.iteration} of 0…{runs - 1} ", "special")] * (
            runs > 1
        )
        parts: list[Part] = [
            ([(f" {tensor.name} ", "active" * (number == self.chosen))], f"pick({number})")
            for number, tensor in enumerate(self.probed.tensors)
        ]
        if width_of(where) + sum(width_of(line) for line, _ in parts) > width:
            where.append((f" tensor {self.chosen + 1} of {len(parts)} ", "dim"))
        room, first = width - width_of(where), 0
        while sum(width_of(line) for line, _ in parts[first : self.chosen + 1]) > room > 0:
            first += 1
        return [(where, "ask_iteration"), *parts[min(first, self.chosen) :]]


def _entries(tensor: Tensor, window: tensors.Window, width: int) -> Iterator[Entry]:
    array = tensor.array
    shape = f"shape {list(array.shape)}, {counted(array.size, 'element')}" if array.ndim else ""
    yield Entry([(f"{tensor.type}  ", "type"), (shape, "dim")])
    differs = any(errors.different for _, errors in tensor.errors)
    if array.size > 1:
        yield from charts.figures(tensor.statistics)
    if differs:  # Then this is what the user came for, and it must not be below the fold.
        yield from _errors(tensor)
        yield Entry()
    if array.size > 1:
        yield from charts.histogram(tensor.statistics, width)
    yield heading(f"Slice [{window.spelling}]" if array.ndim else "Value")
    yield from charts.table(window, width)
    if not differs:
        yield from _errors(tensor)


def _errors(tensor: Tensor) -> Iterator[Entry]:
    for name, errors in tensor.errors:
        yield Entry()
        yield heading(f"Error against {name}")
        yield from charts.heat_map(errors, tensor.array.size)
    if not tensor.errors:
        yield Entry()
        yield prose("No earlier tensor corresponds to this one, so there is no error map.", "dim")
