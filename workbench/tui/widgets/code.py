"""Rows of source code, which wrap or scroll sideways."""

from collections.abc import Sequence

from workbench.tui.highlight import Language, highlight
from workbench.tui.keys import CODE_KEYS, bindings
from workbench.tui.text import Line, Span, cut, fit, mark, wrap
from workbench.tui.widgets.rows import Rows

_PAN_COLUMNS = 20
_HANGING_INDENT = 4
_LONGEST_LEXED = 2000


class Code(Rows):
    BINDINGS = bindings(CODE_KEYS)

    wraps = True
    first_column = 0

    def code_lines(
        self,
        text: str,
        width: int,
        language: Language,
        changed: Sequence[Span] = (),
        role: str = "",
    ) -> list[Line]:
        """One line of code as lines of exactly `width` cells, with `role` on its changed spans."""
        line = highlight(text, language) if len(text) <= _LONGEST_LEXED else [(text, "")]
        reach = width * (self.height + 1) if self.wraps else self.first_column + width + 1
        line = cut(line, 0, reach) if len(text) > reach else line
        line = self.mark_matches(mark(line, changed, role))
        if not self.wraps:
            return [fit(cut(line, self.first_column, reach), width)]
        indent = len(text) - len(text.lstrip()) + _HANGING_INDENT
        return [fit(part, width) for part in wrap(line, width, indent)]

    def action_wrap(self) -> None:
        self.wraps, self.first_column = not self.wraps, 0
        self.set_rows(self.count, self.cursor)

    def action_pan(self, direction: int) -> None:
        self.first_column = max(0, self.first_column + direction * _PAN_COLUMNS)
        self.wraps = self.wraps and not self.first_column
        self.set_rows(self.count, self.cursor)
