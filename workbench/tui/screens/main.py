"""The main screen: the workspace with all its keys, and the loading of its file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from textual.message import Message

from ir.errors import WorkbenchError
from workbench.tui.actions.editing import Editing
from workbench.tui.actions.navigation import Navigation
from workbench.tui.actions.running import Running
from workbench.tui.actions.stepping import Stepping
from workbench.tui.keys import SCREEN_KEYS, bindings
from workbench.tui.request import Request

if TYPE_CHECKING:
    from workbench.tui.session import Session

_WATCH_DEBOUNCE_MS = 200


class MainScreen(Stepping, Navigation, Editing, Running):
    BINDINGS = bindings(*SCREEN_KEYS.values())

    _step_to_return_to = 0

    @dataclass
    class Refused(Message):
        """The file or the pipeline cannot be opened at all."""

        error: WorkbenchError

    def on_mount(self) -> None:
        self.call_after_refresh(self._load)  # Until then, the first frame has the CPU to itself.

    def action_help(self) -> None:
        from workbench.tui.screens.help import Help

        self.app.push_screen(Help())

    def action_palette(self) -> None:
        """Offer by name all that a key does."""
        from workbench.tui.screens.chooser import Chooser
        from workbench.tui.widgets.filter_list import Choice, matching

        keys = [key for group in SCREEN_KEYS.values() for key in group if key.action != "palette"]
        choices = [Choice(key.meaning, key.keys, key.action) for key in keys]

        def run(action: str | None) -> None:
            if action:
                self.call_later(self.app.run_action, action, self)

        self.app.push_screen(Chooser("Commands", lambda typed: matching(choices, typed)), run)

    def adopt(self, session: Session, step: int) -> None:
        super().adopt(session, step)
        if self.request.watch:
            files = {self.request.file, *session.trace.files}
            self.run_worker(self._watch_files(files), group="watch", exclusive=True)

    def _load(self) -> None:
        self.jobs.start(
            "load",
            "reading the file",
            lambda job: open_session(self.request),
            lambda session: self.adopt(session, 0),
            lambda error: self.post_message(self.Refused(error)),
        )

    async def _watch_files(self, files: set[str]) -> None:
        """Watch the folders, since many editors save by replacing the file."""
        from watchfiles import awatch

        paths = {Path(file).resolve() for file in files if Path(file).exists()}
        async for _ in awatch(
            *{path.parent for path in paths},
            watch_filter=lambda change, path: Path(path) in paths,
            recursive=False,
            debounce=_WATCH_DEBOUNCE_MS,
        ):
            self._reload()

    def _reload(self) -> None:
        """If the saved file cannot be used, what is on the screen stays."""
        assert self.session
        request = replace(self.session.request, pipeline=self.session.pipeline)
        if not self.session.trace[0].error:  # A file that does not parse has no steps.
            self._step_to_return_to = self.position.step
        self.jobs.start(
            "load",
            "reading the saved file",
            lambda job: open_session(request),
            lambda session: self.commit(session, self._step_to_return_to),
        )


def open_session(request: Request) -> Session:
    from workbench.tui.session import Session

    return Session(request, request.open())
