"""All that the views need of one position, worked out beforehand so that keys answer at once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain, groupby, zip_longest

from ir.diff import Diff, Entry, diff
from ir.diff.text import Row, text_diff
from ir.errors import WorkbenchError
from ir.listing import Listing, listing
from ir.model import Op
from ir.snapshot import Snapshot
from passes.base import Remark
from workbench.draw.describe import describe
from workbench.trace import Step
from workbench.tui.position import Position, Selection
from workbench.tui.session import Session

_MOST_KIN = 16
_KEPT_SCENES = 4


@dataclass(frozen=True)
class Note:
    """A remark or an error, with the op and the row of the text that it stands at."""

    kind: str
    message: str
    line: int
    selection: Selection
    row: int | None


class Scene:
    """Where a side is only text, `diff` is None and no op can be selected."""

    def __init__(self, session: Session, position: Position) -> None:
        self.session = session
        self.step = session.trace[position.step]
        session.study(position.step)
        self.position = _settled(position, self.step)
        baseline = self.position.baseline
        self.earlier = max(0, self.step.index - 1) if baseline is None else baseline
        """The step whose result is "before"."""
        self.diff = self._compare()
        self.rows = (
            text_diff(self.diff) if self.diff else session.lineage.rows(self.earlier, position.step)
        )
        self.changes = _starts_of_changes(self.rows)
        self.abreast = _abreast(self.rows)
        """For two columns: the row on the left and the row on the right, of each line."""
        self.line_of_row = {row: n for n, both in enumerate(self.abreast) for row in both}
        self._before_rows = _first_rows([row.left and row.left.op for row in self.rows])
        self._after_rows = _first_rows([row.right and row.right.op for row in self.rows])
        self.notes = [*self._errors(), *map(self._place, self._remarks())]
        self.notes_at: dict[int | None, list[Note]] = {}
        for note in self.notes:
            self.notes_at.setdefault(note.row, []).append(note)
        self._warm_up()

    @property
    def sides(self) -> tuple[str, str]:
        """What to call before and after."""
        index, rewrite, earlier = self.step.index, self.position.rewrite, self.earlier
        if rewrite is not None:
            return f"before rewrite {rewrite}", f"after rewrite {rewrite}"
        return f"{earlier} {self.session.names[earlier]}", f"{index} {self.step.name}"

    @property
    def text(self) -> str:
        """The whole IR as it is after, large constants too. This may be slow."""
        if self.diff:
            return self.diff.after.text
        return self.step.texts[1] if self.step.texts else self.step.after.text

    @property
    def why_only_text(self) -> str:
        readable = self.session.lineage.is_readable(self.step.index)
        return f"{'The IR before this step' if readable else 'This IR'} does not parse."

    @property
    def first_row(self) -> int:
        """Where to look first: at an error, else at a rewritten op, a change or a refusal."""
        errors = (note.row for note in self.notes if note.kind == "error")
        applied = (note.row for note in self.notes if note.kind == "applied")
        rewritten = (row for row in applied if row is not None and self.rows[row].status != "same")
        rows = chain(errors, rewritten, self.changes, (note.row for note in self.notes))
        return next((row for row in rows if row is not None), 0)

    def adds_nothing_to(self, other: Scene) -> bool:
        """Whether it shows just the IR that another ended with, so that the cursor can stay."""
        if self.changes or self.notes or not (self.diff and other.diff):
            return False
        return self.diff.after is other.diff.after

    def selection_at(self, row: int) -> Selection:
        left, right = self.rows[row].left, self.rows[row].right
        return self.pair(left.op if left else None, right.op if right else None)

    def pair(self, before: int | None = None, after: int | None = None) -> Selection:
        """Given an op on one side, select it on both."""
        if self.diff is None or (before is None) == (after is None):
            return Selection(before, after)
        if after is not None:
            entry = self.diff.of_after(after)
            whole = entry.before and entry.after and entry.after.id == after
            return Selection(entry.before.id if whole and entry.before else None, after)
        assert before is not None
        entry = self.diff.of_before(before)
        whole = entry.before and entry.after and entry.before.id == before
        return Selection(before, entry.after.id if whole and entry.after else None)

    def op_of(self, selection: Selection) -> Op | None:
        """The selected op as it is after the step or, if it was removed, as it was before."""
        if self.diff and selection.after is not None:
            return self.diff.after.ops[selection.after]
        if self.diff and selection.before is not None:
            return self.diff.before.ops[selection.before]
        return None

    def row_of(self, selection: Selection) -> int | None:
        rows = self._before_rows if selection.after is None else self._after_rows
        op = self.op_of(selection)
        places = (rows.get(shown.id) for shown in (op, *op.ancestors())) if op else ()
        return next((row for row in places if row is not None), None)

    def entry_of(self, selection: Selection) -> Entry | None:
        if self.diff and selection.after is not None:
            return self.diff.of_after(selection.after)
        if self.diff and selection.before is not None:
            return self.diff.of_before(selection.before)
        return None

    def snapshot_of(self, selection: Selection) -> Snapshot:
        assert self.diff
        return self.diff.before if selection.after is None else self.diff.after

    def listing_of(self, selection: Selection) -> Listing:
        return listing(self.snapshot_of(selection))

    def describe(self, selection: Selection) -> tuple[str, str]:
        """The name of the selected op's result, and what the op does."""
        op, text = self.op_of(selection), self.listing_of(selection)
        assert op
        name, entry = text.result_name(op), self.entry_of(selection)
        if self.diff and entry and entry.moved and entry.before and entry.after is op:
            earlier = listing(self.diff.before).result_name(entry.before)
            name = " → ".join(dict.fromkeys([earlier, name]))  # It has a row under each name.
        return name, "  ".join(describe(op, text)).strip()

    def in_trace(self, selection: Selection) -> tuple[int, int]:
        """A step after which the selected op exists, and its id there. This may be slow."""
        entry, snapshot, step = self.entry_of(selection), self.snapshot_of(selection), self.step
        assert entry
        op = entry.before if selection.after is None else entry.after
        assert op
        if self.position.rewrite is None:
            return (self.earlier if selection.after is None else step.index), op.id
        if snapshot is step.before:
            return step.index - 1, op.id
        if (
            survivor := diff(snapshot, step.after, _kinship(snapshot, step.after))
            .of_before(op.id)
            .after
        ):
            return step.index, survivor.id
        return step.index - 1, next(iter(snapshot.origins[op.id]), 0)

    def _warm_up(self) -> None:
        """The first name asked for numbers every value, and the first heir finds them all."""
        if self.diff:
            self.diff.became(0)
            for snapshot in (self.diff.before, self.diff.after):
                if op := next((op for op in snapshot.ops if op.results), None):
                    listing(snapshot).result_name(op)

    def _compare(self) -> Diff | None:
        step, rewrite = self.step, self.position.rewrite
        if rewrite is not None:
            before = step.after_rewrites(rewrite - 1) if rewrite > 1 else step.before
            after = step.after_rewrites(rewrite)
            return diff(before, after, None if before is step.before else _kinship(before, after))
        if not all(map(self.session.lineage.is_readable, (self.earlier, step.index))):
            return None
        return self.session.lineage.diff(self.earlier, step.index)

    def _remarks(self) -> list[Remark]:
        rewrite = self.position.rewrite
        return list(self.step.remarks) if rewrite is None else [self.step.rewrites[rewrite - 1]]

    def _place(self, remark: Remark) -> Note:
        selection = self._find(remark.ops[0])
        return Note(
            remark.kind, remark.message, remark.source.line, selection, self.row_of(selection)
        )

    def _find(self, op_id: int) -> Selection:
        """Select an op that is given by its id in the IR before the step."""
        if self.diff is None:
            return Selection()
        if self.diff.before is self.step.before:
            return self.pair(before=op_id)
        if self.position.rewrite is not None:
            before, name = self.diff.before, self.step.before.ops[op_id].name
            heirs = [op for op in before.ops if op_id in before.origins[op.id]]
            heirs.sort(key=lambda op: op.name != name)
            return self.pair(before=heirs[0].id) if heirs else Selection()
        heirs = self.session.lineage.step(self.step.index).became(op_id)
        return self.pair(after=heirs[0].id) if heirs else Selection()

    def _errors(self) -> list[Note]:
        if (error := self.step.error) is None:
            return []
        line = error.source.line if error.source else 0
        selection = self._blamed(error)
        row = self.row_of(selection) if self.diff else self._row_of_line(line)
        return [Note("error", error.cause, line, selection, row or 0)]

    def _blamed(self, error: WorkbenchError) -> Selection:
        if self.diff and error.source and error.source.line:
            place = error.source[:2]
            for op_id, source in enumerate(self.diff.after.sources):
                if source[:2] == place:
                    return self.pair(after=op_id)
        return Selection()

    def _row_of_line(self, line: int) -> int | None:
        number = self.session.line_in_text(self.step.index, line)
        shown = (i for i, row in enumerate(self.rows) if row.right and row.right.number <= number)
        return max(shown, default=None)


def scene_at(session: Session, position: Position) -> Scene:
    scene = session.scenes.get(position) or Scene(session, position)
    others = [kept for kept in session.scenes.items() if kept[0] != position]
    session.scenes = dict([*others[-_KEPT_SCENES:], (position, scene)])
    return scene


def _settled(position: Position, step: Step) -> Position:
    """A step with one rewrite or none is shown whole."""
    count = len(step.rewrites) if step.stage and step.changed else 0
    if position.rewrite is None or count < 2:
        return replace(position, rewrite=None)
    return Position(position.step, count if position.rewrite < 0 else min(position.rewrite, count))


def _kinship(before: Snapshot, after: Snapshot) -> list[tuple[int, ...]]:
    """Origins between two states of one pass, whose own origins both refer to its start."""
    kin: dict[tuple[str, tuple[int, ...]], list[int]] = {}
    for op, origins in zip(before.ops, before.origins, strict=True):
        kin.setdefault((op.name, origins), []).append(op.id)
    keys = zip((op.name for op in after.ops), after.origins, strict=True)
    return [tuple(kin.get(key, ())[:_MOST_KIN]) for key in keys]


def _abreast(rows: list[Row]) -> list[tuple[int | None, int | None]]:
    """What came stands beside what went, so that both are in sight at once."""
    lines: list[tuple[int | None, int | None]] = []
    for has_both, group in groupby(
        range(len(rows)), lambda i: bool(rows[i].left and rows[i].right)
    ):
        run = list(group)
        if has_both:
            lines += zip(run, run, strict=True)
        else:
            lines += zip_longest(
                (i for i in run if rows[i].left), (i for i in run if rows[i].right)
            )
    return lines


def _first_rows(op_ids: list[int | None]) -> dict[int | None, int]:
    return {op_id: row for row, op_id in reversed(list(enumerate(op_ids)))}


def _starts_of_changes(rows: list[Row]) -> list[int]:
    """The first row of each run of rows that changed in the same way."""
    statuses = ["same", *(row.status for row in rows)]
    return [i for i, row in enumerate(rows) if row.status not in ("same", statuses[i])]
