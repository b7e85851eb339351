"""A lesson beside the live IR that it talks about."""

import os
from dataclasses import replace
from pathlib import Path

from ir.errors import WorkbenchError
from workbench.learn import progress
from workbench.learn.desk import desk_for
from workbench.learn.exercise import Feedback, check
from workbench.learn.lesson import Lesson, Page, Show
from workbench.tui.editor import edit_file
from workbench.tui.keys import LESSON_KEYS, VIEW_NAMES, bindings
from workbench.tui.request import Request
from workbench.tui.screens.main import MainScreen, open_session
from workbench.tui.widgets.lesson import LessonPane


class LessonScreen(MainScreen):
    """While it is open, the current folder is the student's copy of the lesson."""

    BINDINGS = bindings(LESSON_KEYS)
    CSS_PATH = "../lesson.tcss"
    AUTO_FOCUS = "LessonPane"
    HINTS = (
        (".", "Next page", "turn(1)"),
        (",", "Back", "turn(-1)"),
        ("A", "Answer", "reveal"),
        ("E", "Edit", "edit_answer"),
        ("!", "Check", "check"),
        ("^l", "Layout", "layout"),
        *MainScreen.HINTS[:3],
    )

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.pane = lesson, LessonPane()
        self.number = min(max(progress.progress_of(lesson.key)[0], 0), len(lesson.pages) - 1)
        self._desk = desk_for(lesson)
        self._shown: Show | None = None
        self._may_run_code = False
        super().__init__(Request(), self.pane)

    @property
    def page(self) -> Page:
        return self.lesson.pages[self.number]

    async def action_turn(self, pages: int) -> None:
        self.number = min(max(self.number + pages, 0), len(self.lesson.pages) - 1)
        await self.pane.show(self.page, self.number + 1, len(self.lesson.pages))
        self._record(page=self.number)
        if self.page.show != self._shown:
            await self._open_page()

    def action_reveal(self) -> None:
        if not self.pane.reveal_next():
            self.say("nothing more is hidden on this page")

    def action_layout(self) -> None:
        """Both, then the lesson alone, then the workbench alone."""
        lesson_alone, bench_alone = self.has_class("-reading"), self.has_class("-working")
        self.set_class(not (lesson_alone or bench_alone), "-reading")
        self.set_class(lesson_alone, "-working")
        self.set_focus(self.view if lesson_alone else self.pane)

    async def action_run_code(self) -> None:
        self._may_run_code = True
        await self._open_page()

    def action_edit_answer(self) -> None:
        if self.lesson.exercise is None:
            self.say("this lesson has no exercise")
            return
        try:
            edit_file(self.app, Path(self.lesson.exercise.answer))
        except WorkbenchError as error:
            self.complain(error)

    def action_check(self) -> None:
        if (exercise := self.lesson.exercise) is None:
            self.say("this lesson has no exercise")
            return
        folder = self.lesson.folder
        self.jobs.start("check", "checking", lambda job: check(exercise, folder), self._checked)

    def _checked(self, feedback: Feedback) -> None:
        self.app.clear_notifications()
        if feedback.solved:
            self._record(solved=True)
            self.notify(f"{feedback.text} Press ctrl+o for another lesson.", markup=False)
        else:
            self.notify(feedback.text, severity="warning", timeout=20, markup=False)

    def _load(self) -> None:
        os.chdir(self._desk)
        self.call_later(self.action_turn, 0)

    async def _open_page(self) -> None:
        """Opening a lesson runs none of its code: a Python pass or a tool waits for a key."""
        if (show := self.page.show) is None:
            return
        self._shown = show
        self.request = Request(show.file, show.pipeline, show.against, watch=True)
        is_held = not self._may_run_code and _runs_code(show.pipeline or "")
        if is_held:
            self.request = replace(self.request, pipeline="")
            self.notify(f"Press R to run {show.pipeline}", markup=False)
        await self.action_view(VIEW_NAMES.index(show.view) if show.view in VIEW_NAMES else 0)
        self.set_focus(self.view if self.has_class("-working") else self.pane)
        request = self.request
        self.jobs.start(
            "load",
            "reading the file",
            lambda job: open_session(request),
            lambda session: self.adopt(session, len(session.names) - 1),
        )

    def _record(self, **news: int | bool) -> None:
        try:
            progress.record(self.lesson.key, **news)
        except WorkbenchError as error:
            self.complain(error)


def _runs_code(pipeline: str) -> bool:
    return ".py" in pipeline or "external" in pipeline
