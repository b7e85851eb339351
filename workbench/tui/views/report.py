"""A view made of prose and charts, whose rows may stand for ops."""

from ir.errors import WorkbenchError
from workbench.tui.position import Selection
from workbench.tui.views.base import View
from workbench.tui.widgets.document import Document


class Report(Document, View):
    def wait(self, notice: str) -> None:
        self.notice = [(notice, "dim")]
        self.write(lambda width: ())

    def give_up(self, error: WorkbenchError) -> None:
        self.notice = self.excuse(error)
        self.write(lambda width: ())

    def cursor_moved(self) -> None:
        if isinstance(self.target, Selection):
            self.select(self.target)

    def reveal(self, selection: Selection) -> None:
        self.point_at(lambda target: target == selection)

    def action_choose(self) -> None:
        if isinstance(self.target, Selection):
            self.select(self.target)
            self.act("view(0)")
