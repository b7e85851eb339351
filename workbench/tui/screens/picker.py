"""The first screen when no file is named: the examples, or any path."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen
from textual.widgets import Static

from ir.errors import WorkbenchError
from workbench.learn.lesson import SHIPPED, Lesson, course
from workbench.learn.progress import progress_of
from workbench.tui.request import Request
from workbench.tui.screens.main import MainScreen
from workbench.tui.widgets.bar import Bar, key_hints
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.filter_list import Choice, FilterList, matching

EXAMPLES = SHIPPED / "examples"

_MOST_PATHS = 200
_INTRODUCTION = (
    "See what each pass did to your MLIR: what changed, why, is it still right, and is it faster? "
    "Pick an example or a lesson, or type the path of a file or of a pass-dump log."
)
_HINTS = (("↑↓", "Move", ""), ("enter", "Open", ""), ("esc", "Leave", "leave"))


class Picker(Screen[None]):
    """A choice's target is a folder to look into, a lesson, or a function that makes a screen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "Leave")]

    def __init__(self, request: Request, lessons: Sequence[Lesson] = ()) -> None:
        super().__init__()
        self._request = request
        self._examples = [] if lessons else [*map(self._example, sorted(EXAMPLES.glob("*.mlir")))]
        self._lessons = lessons or course()
        self._known = self._choices()
        self.choices = FilterList(self._offer, "Type to search, or type a path")

    def compose(self) -> ComposeResult:
        title = [(" irwb ", "active"), (" the IR workbench", "bold")]
        yield Bar(lambda width: [(title, "")], "title")
        yield Vertical(Static(_INTRODUCTION, markup=False), self.choices, id="welcome")
        yield Bar(lambda width: key_hints(_HINTS, width), "keys")

    def on_document_chosen(self, event: Document.Chosen) -> None:
        if isinstance(event.target, str):
            self.choices.field.value = event.target
            self.choices.field.action_end()
        elif self.is_active:
            self._push(event.target)

    def _push(self, target: Lesson | Callable[[], MainScreen]) -> None:
        from workbench.tui.screens.lesson import LessonScreen

        try:
            self.app.push_screen(LessonScreen(target) if isinstance(target, Lesson) else target())
        except WorkbenchError as error:
            self.notify(str(error), severity="error", markup=False)

    def on_screen_resume(self) -> None:
        """A lesson may have been solved meanwhile."""
        if (known := self._choices()) != self._known:
            self._known = known
            self.choices.on_input_changed()

    def _choices(self) -> list[Choice]:
        lessons = (
            Choice(f"lesson {number}", f"{'✓ ' * _is_solved(lesson)}{lesson.title}", lesson)
            for number, lesson in enumerate(self._lessons, 1)
        )
        return [*self._examples, *lessons]

    def action_leave(self) -> None:
        self.app.exit()

    def _offer(self, typed: str) -> list[Choice]:
        paths = [*self._paths(typed)]
        if "/" in typed or any(choice.name == typed for choice in paths):
            return paths
        return [*matching(self._known, typed), *paths]

    def _example(self, file: Path) -> Choice:
        with file.open(encoding="utf-8") as lines:
            summary = lines.readline().removeprefix("//").strip()
        return Choice(file.stem, summary, self._opener(file), wraps=True)

    def _paths(self, typed: str) -> Iterator[Choice]:
        """What the typed text could be completed to. With nothing typed, the MLIR files here."""
        folder, slash, start = typed.rpartition("/")
        try:
            parent = Path(folder + slash).expanduser()
            found = sorted(path for path in parent.iterdir() if _completes(path, start, typed))
            kinds = [(path, path.is_dir()) for path in found[:_MOST_PATHS]]
        except (OSError, RuntimeError, ValueError):
            return
        for path, is_folder in kinds:
            name = folder + slash + path.name
            if is_folder:
                yield Choice(f"{name}/", "folder", f"{name}/")
            else:
                yield Choice(name, "your file", self._opener(path))
        if slash and not start:
            yield Choice(typed, "this folder, as a tree of dumps", self._opener(parent))

    def _opener(self, file: Path) -> Callable[[], MainScreen]:
        return lambda: MainScreen(replace(self._request, file=str(file), trace=None))


def _is_solved(lesson: Lesson) -> bool:
    with suppress(WorkbenchError):  # Opening the lesson says what is wrong.
        return progress_of(lesson.key)[1]
    return False


def _completes(path: Path, start: str, typed: str) -> bool:
    if not typed:
        return path.suffix == ".mlir"
    return path.name.startswith(start) and (bool(start) or not path.name.startswith("."))
