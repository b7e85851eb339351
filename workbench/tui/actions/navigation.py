"""Moving through the IR: to changes, definitions, uses, origins and matches of a search."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.tui import links
from workbench.tui.links import Link
from workbench.tui.position import Position, Selection
from workbench.tui.screens.workspace import Workspace
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.tui.scene import Scene
    from workbench.tui.session import Session

    Finder = Callable[[Scene, Selection], list[Link]]


class Navigation(Workspace):
    _trail: tuple[tuple[Position, Selection], ...] = ()
    _needle = ""

    def adopt(self, session: Session, step: int) -> None:
        self._trail = ()
        super().adopt(session, step)

    def action_change(self, direction: int) -> None:
        if not (self.scene and self.scene.changes):
            return self.say("Nothing changed in this step.")
        self.text.follow(self.scene, self.selection)
        changes, row = self.scene.changes, self.text.row
        index = bisect_right(changes, row) if direction > 0 else bisect_left(changes, row) - 1
        index %= len(changes)
        self.text.place_at_row(changes[index])
        self.select(self.scene.selection_at(changes[index]))
        return self.say(f"Change {index + 1} of {len(changes)}")

    def action_definition(self) -> None:
        self._offer(links.definitions, "Go to the definition of", "This op has no operands.")

    def action_uses(self) -> None:
        self._offer(links.uses, "Go to a use", "Nothing uses this op's results.")

    def action_lineage(self) -> None:
        self._offer(links.history, "What made this op, and what became of it")

    def action_back(self) -> None:
        if not self._trail:
            return self.say("There is no jump to go back from.")
        (position, selection), self._trail = self._trail[-1], self._trail[:-1]
        return self._show(position, selection)

    def action_search(self) -> None:
        from workbench.tui.screens.prompt import Prompt

        def search(needle: str | None) -> None:
            if needle is not None:
                self._needle = needle
                self.action_search_again(1)

        self.app.push_screen(Prompt("Search"), search)

    def action_search_again(self, direction: int) -> None:
        """From the graph, the IR's text is searched, and the graph follows."""
        pane, scene, needle = self._rows_in_use(), self.scene, self._needle
        pane.needle, count = needle, pane.count
        pane.redraw()
        if not needle:
            return

        def arrive(row: int | None) -> None:
            if row is None:
                self.say(f"No match for {needle}")
            elif self.scene is scene and pane.count == count:
                pane.land_on(row)

        def give_up(error: object) -> None:
            self.say("The search was cancelled, or the rows changed under it.")

        find = pane.finder(needle, direction)
        self.jobs.start("search", "searching", lambda job: find(), arrive, give_up)

    def action_copy(self) -> None:
        pane = self._rows_in_use()
        if pane.count:
            self.app.copy_to_clipboard(pane.cursor_text())
            self.say("Copied the line.")

    def _rows_in_use(self) -> Rows:
        if isinstance(self.focused, Rows):
            return self.focused
        if self.scene:
            self.text.follow(self.scene, self.selection)
        return self.text

    def _offer(self, find: Finder, title: str, if_none: str = "") -> None:
        """Find the links of the selected op, and follow the only one or ask which."""
        scene, selection = self.scene, self.selection
        if scene is None or scene.op_of(selection) is None:
            return self.say("Select an op first.")

        def ask(found: list[Link]) -> None:
            from workbench.tui.screens.chooser import Chooser
            from workbench.tui.widgets.filter_list import Choice, matching

            if self.scene is not scene:
                return
            if not found:
                self.say(if_none)
            elif len(found) == 1 and find is not links.history:
                self._follow(found[0])
            else:
                choices = [Choice(link.name, link.text, link, wraps=True) for link in found]
                chooser = Chooser(title, lambda typed: matching(choices, typed))
                self.app.push_screen(chooser, self._follow)

        return self.jobs.start(
            "links", f"finding its {find.__name__}", lambda job: find(scene, selection), ask
        )

    def _follow(self, link: Link | None) -> None:
        if link:
            self._trail = (*self._trail, (self.position, self.selection))
            self._show(link.position, link.selection)

    def _show(self, position: Position, selection: Selection) -> None:
        if self.scene and position == self.scene.position == self.position:
            self.select(self.scene.pair(selection.before, selection.after))
        else:
            self.go(position, selection)
