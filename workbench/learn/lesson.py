"""A lesson is a folder with a `README.md`. Comments in it, unseen on a git host, drive the UI."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ir.errors import InputError, Source
from workbench.learn.exercise import Exercise, parse_exercise

SHIPPED = Path(__file__).resolve().parents[2] / "tutorials"
TEXT_FILE = "README.md"

FENCE = r"^```(?P<info>[^\n]*)\n(?P<code>.*?)^```$"
_PIECE = re.compile(
    rf"{FENCE}|^## (?P<heading>[^\n]*)"
    r"|^<!--\s*(?P<directive>show|exercise)\b(?P<arguments>.*?)-->"
    r"|^<details>\s*<summary>(?P<summary>.*?)</summary>(?P<hidden>.*?)^</details>",
    re.MULTILINE | re.DOTALL,
)
_SHOW_OPTIONS = {"-p": "pipeline", "--against": "against", "--view": "view"}


@dataclass(frozen=True)
class Show:
    """What stands beside a page: a file, its pipeline, and a view by the name of its tab."""

    file: str
    pipeline: str | None = None
    against: str | None = None
    view: str = "IR"


@dataclass(frozen=True)
class Passage:
    """Markdown. With a `summary` it is a hint or an answer, hidden until asked for."""

    text: str
    summary: str = ""


@dataclass
class Page:
    title: str
    passages: list[Passage]
    show: Show | None = None


@dataclass(frozen=True)
class Lesson:
    folder: Path
    pages: list[Page]
    exercise: Exercise | None

    @property
    def title(self) -> str:
        return self.pages[0].title

    @property
    def key(self) -> str:
        """What progress is filed under. A shipped lesson keeps it across installations."""
        return self.folder.name if self.folder.parent == SHIPPED else str(self.folder)


def read_lesson(folder: Path) -> Lesson:
    """Each `##` heading starts a page, which keeps the `show` of the page before by default."""
    file = folder / TEXT_FILE
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    title = re.search(r"^# (.*)\n?", text, re.MULTILINE)
    pages = [Page(title[1] if title else folder.name, [])]
    exercise, done = None, title.end() if title else 0
    for piece in _PIECE.finditer(text, done):
        if piece["code"] is not None:
            continue
        pages[-1].passages.append(Passage(text[done : piece.start()]))
        done = piece.end()
        source = Source(str(file), text.count("\n", 0, piece.start()) + 1)
        if piece["heading"] is not None:
            pages.append(Page(piece["heading"], [], pages[-1].show))
        elif piece["summary"] is not None:
            pages[-1].passages.append(Passage(piece["hidden"], piece["summary"]))
        elif piece["directive"] == "show":
            pages[-1].show = _parse_show(piece["arguments"], source)
        else:
            exercise = parse_exercise(piece["arguments"], source)
            pages[-1].show = Show(exercise.program, exercise.pipeline_for(exercise.answer))
    pages[-1].passages.append(Passage(text[done:]))
    return Lesson(folder.resolve(), pages, exercise)


def _parse_show(arguments: str, source: Source) -> Show:
    try:
        file, *rest = shlex.split(arguments)
        pairs = zip(rest[::2], rest[1::2], strict=True)
        return Show(file, **{_SHOW_OPTIONS[option]: value for option, value in pairs})
    except (ValueError, KeyError):
        usage = "show FILE [-p PIPELINE] [--against OTHER] [--view NAME]"
        raise InputError(f"expected: {usage}", source) from None


def course(folder: Path = SHIPPED) -> list[Lesson]:
    """The lessons in a folder's subfolders, in order; or the folder itself, if it is the lesson."""
    found = [file.parent for file in folder.glob(f"*/{TEXT_FILE}")]
    if not found and not (folder / TEXT_FILE).is_file():
        raise InputError(
            f"no lesson here: a lesson is a folder with a {TEXT_FILE}", Source(str(folder))
        )
    return [read_lesson(lesson) for lesson in sorted(found or [folder], key=_natural_order)]


def choose(lessons: list[Lesson], wanted: str) -> Lesson:
    """By number, or by a part of the name that only one has."""
    numbered = {str(number): lesson for number, lesson in enumerate(lessons, 1)}
    named = [lesson for lesson in lessons if wanted in lesson.folder.name]
    if wanted in numbered or (len(named) == 1 and not wanted.isdigit()):
        return numbered.get(wanted) or named[0]
    names = ", ".join(lesson.folder.name for lesson in lessons)
    raise InputError(f"{wanted!r} does not name one lesson; there are: {names}")


def _natural_order(folder: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), folder.name)
