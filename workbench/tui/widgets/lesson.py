"""One page of a lesson, with its hints and answers folded."""

import re

from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Collapsible, Markdown

from workbench.learn.lesson import Page, Passage

_PICTURE = re.compile(r"^!\[([^\]]*)\]\([^)]*\)$", re.MULTILINE)
_LISTING = re.compile(r"^(```\w+) file=\S+$", re.MULTILINE)


class LessonPane(VerticalScroll):
    async def show(self, page: Page, number: int, total: int) -> None:
        self.border_title = Content(f"{number}/{total} {page.title}")
        await self.remove_children()
        await self.mount_all(_widget(p) for p in page.passages if p.text.strip())
        self.scroll_home(animate=False)

    def reveal_next(self) -> bool:
        """Unfold the first thing that is still hidden, if there is one."""
        hidden = next((fold for fold in self.query(Collapsible) if fold.collapsed), None)
        if hidden:
            hidden.collapsed = False
        return hidden is not None


def _widget(passage: Passage) -> Widget:
    text = _PICTURE.sub(r"*\1: press `2` for this picture, live.*", passage.text)
    markdown = Markdown(_LISTING.sub(r"\1", text), open_links=False)
    if not passage.summary:
        return markdown
    return Collapsible(markdown, title=Content(passage.summary).markup)
