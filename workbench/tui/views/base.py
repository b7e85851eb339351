"""What the main screen asks of a view, and what a view tells it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from textual.message import Message
from textual.widget import Widget

from ir.errors import WorkbenchError
from workbench.tui.jobs import Cancelled, Jobs
from workbench.tui.position import Selection
from workbench.tui.text import Line

if TYPE_CHECKING:
    from workbench.tui.scene import Scene


@dataclass
class Selected(Message):
    """The user has moved to another op in `pane`."""

    pane: View
    selection: Selection


class Learned(Message):
    """A view has news for the bars and the step list: a verdict, a timing or a caption."""


class View(Widget):
    """Only the view in sight is told of a new scene; the others catch up when they are opened."""

    HINTS: ClassVar[tuple[tuple[str, str, str], ...]] = ()
    """The keys that matter most in this view, which the footer shows early."""

    jobs: Jobs
    scene: Scene | None = None
    selection = Selection()
    is_stale = False

    @property
    def captions(self) -> list[str]:
        """What is being shown, for the tab bar, which takes the first wording that fits."""
        return []

    @property
    def variant(self) -> str:
        """What the key `v` would switch to, if anything."""
        return ""

    def show(self, scene: Scene) -> None:
        """Start showing a scene, which is `self.scene` already."""
        raise NotImplementedError

    def reveal(self, selection: Selection) -> None:
        """Point at an op that was selected elsewhere."""

    def catch_up(self) -> None:
        """Redraw, since the session has more verdicts or timings."""

    def follow(self, scene: Scene, selection: Selection) -> None:
        is_new, moved = scene is not self.scene, selection != self.selection
        self.scene, self.selection = scene, selection
        if is_new:
            self.show(scene)
        if is_new or moved:
            self.reveal(selection)

    def select(self, selection: Selection) -> None:
        self.selection = selection
        self.post_message(Selected(self, selection))

    def act(self, action: str) -> None:
        """Run an action of the screen, once it has heard what was selected."""
        self.call_after_refresh(self.app.run_action, action, self.screen)

    def excuse(self, error: WorkbenchError) -> Line:
        """Why there is nothing to show. Opening the view again retries what was cancelled."""
        if isinstance(error, Cancelled):
            self.is_stale = True
            return [("Cancelled. Open this view again to go on.", "dim")]
        return [(str(error), "warning")]
