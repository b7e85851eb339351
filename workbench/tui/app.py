"""The application: its themes, and which screen comes first."""

import gc
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from ir.errors import WorkbenchError
from workbench.learn.lesson import Lesson
from workbench.tui import jobs
from workbench.tui.colours import DARK, LIGHT
from workbench.tui.jobs import Cancelled
from workbench.tui.request import Request
from workbench.tui.screens.main import MainScreen

_SWITCH_SECONDS = 0.0005
"""How long a job may keep the UI thread waiting for the interpreter, each time it wakes."""
_ALLOCATIONS_PER_COLLECTION = 20_000
_PATIENCE_SECONDS = 0.15
_LIGHT_BACKGROUNDS = (";7", ";15")


class WorkbenchApp(App[WorkbenchError]):
    """It ends with an error if the file named on the command line cannot be opened."""

    TITLE = "irwb"
    CSS_PATH = "styles.tcss"
    ENABLE_COMMAND_PALETTE = False  # The main screen has a quicker one.
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", "Quit", priority=True)]

    def __init__(self, request: Request, lessons: Sequence[Lesson] = ()) -> None:
        """With `lessons`, the app offers only those, and opens the lesson if it is just one."""
        super().__init__()
        self.request = request
        self._lessons = lessons
        self._has_picker = False
        self._home = Path.cwd()
        self.animation_level = "none"
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        is_light = os.environ.get("COLORFGBG", "").endswith(_LIGHT_BACKGROUNDS)
        self.theme = LIGHT.name if is_light else DARK.name

    def on_mount(self) -> None:
        if len(self._lessons) == 1:
            from workbench.tui.screens.lesson import LessonScreen

            try:
                self.push_screen(LessonScreen(self._lessons[0]))
            except WorkbenchError as error:
                self.exit(error)
        elif self.request.file:
            self.push_screen(MainScreen(self.request))
        else:
            self.action_pick()

    def on_main_screen_refused(self, event: MainScreen.Refused) -> None:
        if self._has_picker or isinstance(event.error, Cancelled):
            self.action_pick()
            self.notify(str(event.error), severity="error", markup=False)
        else:
            self.exit(event.error)

    def action_pick(self) -> None:
        """The picker stays at the bottom of the stack, so that it is as it was left."""
        from workbench.tui.screens.picker import Picker

        os.chdir(self._home)  # A lesson works in a folder of its own.
        while len(self.screen_stack) > 1 + self._has_picker:
            self.pop_screen()
        if not self._has_picker:
            self._has_picker = True
            asked = self.request
            if asked.file:  # These belong to that file.
                asked = replace(asked, against=None, function=None, inputs=())
            self.push_screen(Picker(asked, self._lessons if len(self._lessons) > 1 else ()))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name


def run(app: WorkbenchApp) -> None:
    """Run the app as the whole of this process, which ends with it, whatever is still at work."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    error = app.run()
    jobs.wait_for_threads(_PATIENCE_SECONDS)
    if error:
        raise error
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(app.return_code or 0)
