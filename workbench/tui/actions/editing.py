"""Changing the pipeline or the IR, with undo."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ir.errors import InputError, WorkbenchError
from workbench.files import write_output
from workbench.tui.screens.workspace import Workspace

if TYPE_CHECKING:
    from passes.catalog import Entry
    from workbench.tui.edits import Edits
    from workbench.tui.scene import Scene
    from workbench.tui.session import Session

Change = Callable[["Edits"], tuple["Session", int]]
"""Gives the new session, and the step to show in it."""

_MOST_UNDOS = 50


class Editing(Workspace):
    past: tuple[tuple[Session, int], ...] = ()
    future: tuple[tuple[Session, int], ...] = ()
    _draft: tuple[Scene, str] | None = None
    """An edit that did not parse, kept for the next try."""

    def action_add_pass(self) -> None:
        if self.session:
            self._with_catalog(self._choose_pass)

    def action_remove_pass(self) -> None:
        self._change(lambda edits: edits.remove())

    def action_move_pass(self, direction: int) -> None:
        self._change(lambda edits: edits.move(direction))

    def action_configure_pass(self) -> None:
        if self.session:
            self._with_catalog(self._ask_options)

    def action_edit(self) -> None:
        if (scene := self.scene) is None:
            return None
        if self._draft and self._draft[0].step is scene.step:
            return self._edit(scene, self._draft[1])
        self.jobs.start(
            "edit", "printing the IR", lambda job: scene.text, lambda text: self._edit(scene, text)
        )
        return None

    def action_save(self) -> None:
        from workbench.tui.screens.prompt import Prompt

        if (scene := self.scene) is None:
            return

        def save(name: str | None) -> None:
            if name:
                self.jobs.start(
                    f"save {name}",
                    "saving",
                    lambda job: write_output(os.path.expanduser(name), scene.text),  # noqa: PTH111
                    lambda _: self.say(f"Saved {name}"),
                )

        suggestion = f"{scene.step.name.removesuffix('.mlir')}.mlir"
        self.app.push_screen(Prompt("Save the IR as", suggestion, check=_check_is_new), save)

    def action_undo(self) -> None:
        if not (self.past and self.session):
            return self.say("There is nothing to undo.")
        self.future = (*self.future, (self.session, self.position.step))
        earlier, self.past = self.past[-1], self.past[:-1]
        return self.adopt(*earlier)

    def action_redo(self) -> None:
        if not (self.future and self.session):
            return self.say("There is nothing to redo.")
        self.past = (*self.past, (self.session, self.position.step))
        later, self.future = self.future[-1], self.future[:-1]
        return self.adopt(*later)

    def commit(self, session: Session, step: int) -> None:
        """Adopt a session, so that undo brings back the present one."""
        if self.session:
            self.past = (*self.past[-_MOST_UNDOS:], (self.session, self.position.step))
            self.future = ()
        self.adopt(session, step)

    def _change(self, change: Change) -> None:
        """Such a change is quick, since it runs no pass."""
        if self.session:
            try:
                self.commit(*change(self.session.at(self.position.step)))
            except WorkbenchError as error:
                self.say(error.cause)

    def _with_catalog(self, then: Callable[[list[Entry]], None]) -> None:
        def read(job: object) -> list[Entry]:
            from passes import catalog

            return [*catalog.ours(), *catalog.native()]

        self.jobs.start("catalog", "listing the passes", read, then)

    def _choose_pass(self, catalog: list[Entry]) -> None:
        from workbench.tui.screens.chooser import Chooser
        from workbench.tui.widgets.filter_list import Choice, matching

        assert self.session
        step = self.position.step
        choices = [Choice(entry.name, entry.summary, entry.name) for entry in catalog]

        def offer(typed: str) -> list[Choice]:
            as_typed = Choice(typed, "as typed: a pipeline, or your own FILE.py", typed)
            return [*matching(choices, typed), *([as_typed] if typed.strip() else [])]

        def add(text: str | None) -> None:
            if text:
                self._change(lambda edits: edits.add(text))

        self.app.push_screen(Chooser(f"Add a pass after {self.session.names[step]}", offer), add)

    def _ask_options(self, catalog: list[Entry]) -> None:
        from workbench.tui.screens.prompt import Prompt
        from workbench.tui.widgets.document import Entry, prose

        assert self.session
        here = self.session.at(self.position.step)
        try:
            stage = here.stage
        except WorkbenchError as error:
            return self.say(error.cause)
        options = here.options(catalog)
        notes = [Entry([(f"{name}  ", "key"), (text, "dim")], indent=2) for name, text in options]
        example = f"Write options in braces: {stage.name}{{{options[0][0]}=…}}" if options else ""
        notes.insert(0, prose(example or "This pass has no options; you can name another."))

        def configure(text: str | None) -> None:
            if text is not None and text != stage.text:
                self._change(lambda edits: edits.configure(text))

        prompt = Prompt(f"Options of {stage.name}", stage.text, notes, here.configure)
        self.app.push_screen(prompt, configure)
        return None

    def _edit(self, scene: Scene, text: str) -> None:
        from workbench.tui.editor import edit_text

        try:
            edited = edit_text(self.app, text)
        except WorkbenchError as error:
            return self.complain(error)
        if edited == scene.text:
            self._draft = None
            return self.say("The IR was left as it was.")

        def refuse(error: WorkbenchError) -> None:
            self.complain(InputError(f"{error.cause}\nPress e to go on editing.", error.source))

        def accept(result: tuple[Session, int]) -> None:
            self._draft = None
            self.commit(*result)

        def parse(job: object) -> tuple[Session, int]:
            mid_pass = scene.position.rewrite is not None
            return scene.session.at(scene.step.index).go_on_from(edited, mid_pass=mid_pass)

        self._draft = scene, edited
        return self.jobs.start("edit", "parsing the edit", parse, accept, refuse)


def _check_is_new(name: str) -> None:
    if os.path.lexists(os.path.expanduser(name)):  # noqa: PTH111
        raise InputError(f"{name} exists; choose another name")
