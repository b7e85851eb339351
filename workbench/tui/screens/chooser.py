"""A dialog that asks for one thing from a list."""

from typing import Any

from textual.app import ComposeResult

from workbench.tui.screens.dialog import Dialog, framed
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.filter_list import FilterList, Offer


class Chooser(Dialog[Any]):
    """Closes with the target of the choice."""

    def __init__(self, title: str, offer: Offer) -> None:
        super().__init__()
        self._title = title
        self.choices = FilterList(offer, "Type to search")

    def compose(self) -> ComposeResult:
        yield framed(self._title, "↑↓ move · enter choose · esc close", self.choices)

    def on_document_chosen(self, event: Document.Chosen) -> None:
        if self.is_active:
            self.dismiss(event.target)
