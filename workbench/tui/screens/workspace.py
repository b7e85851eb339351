"""The panes of the main screen, and the state that links them."""

from __future__ import annotations

import gc
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from ir.errors import WorkbenchError
from workbench.tui import bars
from workbench.tui.jobs import Cancelled, Job, Jobs
from workbench.tui.position import Position, Selection
from workbench.tui.request import Request
from workbench.tui.views.base import Selected, View
from workbench.tui.views.ir import IrView
from workbench.tui.widgets.bar import Bar
from workbench.tui.widgets.plain import Panes
from workbench.tui.widgets.remarks import RemarkList
from workbench.tui.widgets.steps import StepList

if TYPE_CHECKING:
    from workbench.tui.scene import Scene
    from workbench.tui.session import Session

_TICK_SECONDS = 0.1
_OUTLIVE_A_SESSION = ("save", "check")
_MANY_OPS = 5000
_SURVEYED_BETWEEN_REDRAWS = 50


class Workspace(Screen[None]):
    """`position` is where the user has asked to be; `scene` follows once it has been worked out."""

    AUTO_FOCUS = "IrView"
    BLANK = True
    HINTS: ClassVar[tuple[tuple[str, str, str], ...]] = bars.HINTS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]  # noqa: RUF012

    def __init__(self, request: Request, aside: Widget | None = None) -> None:
        """`aside` is one more pane, shown beside the view."""
        super().__init__()
        self.request = request
        self.jobs = Jobs(self.call_later, self.complain)
        self.session: Session | None = None
        self.position = Position()
        self.scene: Scene | None = None
        self.selection = Selection()
        self.remark = ""
        """A word for the status line, until the selection moves."""
        self.steps = StepList()
        self.remarks = RemarkList()
        self.text = IrView(request.preview())
        self.view: View = self.text
        self.view_index = 0
        self._views: dict[int, View] = {0: self.view}
        self._aside = [aside.add_class("aside")] if aside else []
        self._title = Bar(lambda width: bars.title(self, width), "title")
        self._tabs = Bar(lambda width: bars.tabs(self, width), "tabs")
        self._status = Bar(lambda width: bars.status(self, width), "status")
        self._keys = Bar(lambda width: bars.keys(self, width), "keys")
        self._was_busy = self._is_surveyed = False

    def compose(self) -> ComposeResult:
        yield self._title
        with Panes(id="body"):
            yield Panes(self.steps, self.remarks, id="side")
            with Panes(id="work"):
                yield Panes(self._tabs, Panes(self.text, id="views"), self._status)
                yield from self._aside
        yield self._keys

    def on_mount(self) -> None:
        self.set_interval(_TICK_SECONDS, self._show_progress)

    def on_unmount(self) -> None:
        self.jobs.abandon()

    def adopt(self, session: Session, step: int) -> None:
        """Show another session from now on."""
        self.jobs.abandon(sparing=_OUTLIVE_A_SESSION)
        if self.session:
            self.session.set_aside()
            gc.unfreeze()
        else:
            self.steps.folded = session.is_log
        self.session, self._is_surveyed = session, False
        self.steps.set_class(session.is_log, "-log")
        self.go(Position(min(step, len(session.names) - 1)))

    def go(self, position: Position, selection: Selection | None = None) -> None:
        """Move in the trace. Without `selection`, the first thing of interest is selected."""
        if (session := self.session) is None:
            return

        def prepare(job: Job) -> Scene:
            from workbench.tui.scene import scene_at

            scene = scene_at(session, position)
            _spare_collector(session)
            return scene

        self.position = position
        self.steps.show(session, position)
        self.jobs.start(
            f"scene {position.step}" if position.step not in session.outcomes else "scene",
            f"opening {session.names[position.step]}",
            prepare,
            lambda scene: self._arrive(scene, selection) if self.position is position else None,
            lambda error: self._stay(error) if self.position is position else None,
        )
        self.refresh_bars()

    def action_go_to_step(self, step: int) -> None:
        self.go(replace(self.position, step=step, rewrite=None))

    def select(self, selection: Selection) -> None:
        self.selection, self.remark = selection, ""
        if self.scene:
            self.view.follow(self.scene, selection)
            self.remarks.follow(self.scene, selection)
        self._status.refresh()

    def say(self, remark: str) -> None:
        self.remark = remark
        self._status.refresh()

    def complain(self, error: WorkbenchError) -> None:
        if isinstance(error, Cancelled):
            self.say(error.cause)
        else:
            self.notify(str(error), severity="error", timeout=10, markup=False)

    def refresh_bars(self) -> None:
        for bar in (self._title, self._tabs, self._status, self._keys):
            bar.refresh()

    def on_learned(self) -> None:
        if self.session:
            self.steps.show(self.session, self.position)
        self.view.catch_up()
        self.refresh_bars()

    def on_selected(self, event: Selected) -> None:
        if event.pane.scene is self.scene and event.pane.selection == event.selection:
            self.select(event.selection)

    async def action_view(self, index: int) -> None:
        if index not in self._views:
            self._views[index] = _new_view(index)
            self._views[index].jobs = self.jobs
            await self.query_one("#views").mount(self._views[index])
        self.view.display = False
        self.view, self.view_index = self._views[index], index
        self.view.display = True
        if self.view.is_stale:
            self.view.scene, self.view.is_stale = None, False
        self.action_focus_view()
        self.select(self.selection)
        self.on_learned()

    def action_focus_view(self) -> None:
        self.set_focus(self.view, scroll_visible=False)

    def action_zoom(self) -> None:
        self.query_one("#side").display ^= True
        self.action_focus_view()

    def _arrive(self, scene: Scene, selection: Selection | None) -> None:
        if selection is None and self.scene and scene.adds_nothing_to(self.scene):
            selection = Selection(after=self.selection.after)
        if not self._is_surveyed:
            self._is_surveyed = True
            self.jobs.start("survey", "running", lambda job: self._survey(job, scene.session))
        self.scene, self.position = scene, scene.position
        if selection is None:
            selection = scene.selection_at(scene.first_row) if scene.rows else Selection()
        self.select(scene.pair(selection.before, selection.after))
        self.on_learned()

    def _stay(self, error: WorkbenchError) -> None:
        if self.scene and self.scene.session is self.session:
            self.position = self.scene.position
        self.on_learned()
        self.complain(error)

    def _survey(self, job: Job, session: Session) -> None:
        for index, name in enumerate(session.names):
            job.label, job.fraction = f"running {name}", index / len(session.names)
            session.survey(index)
            if not session.is_log or index % _SURVEYED_BETWEEN_REDRAWS == 0:
                job.report(self.on_learned)
        _spare_collector(session)
        job.report(self.on_learned)

    def _show_progress(self) -> None:
        if self._was_busy or self.jobs.running:
            self._title.refresh()
        self._was_busy = bool(self.jobs.running)


def _spare_collector(session: Session) -> None:
    """Or each full garbage collection would walk every op of a large module, while keys wait."""
    if len(session.trace.start.sources) > _MANY_OPS:
        gc.freeze()


def _new_view(index: int) -> View:
    """The views after the first, in the order of their tabs. The first frame needs none of them."""
    from workbench.tui.views import buffers, graph, kernel, outputs, timings

    kinds: list[type[View]] = [
        graph.GraphView,
        kernel.KernelView,
        outputs.OutputsView,
        timings.TimingsView,
        buffers.BuffersView,
    ]
    return kinds[index - 1]()
