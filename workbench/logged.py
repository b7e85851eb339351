"""The steps of a dump log. Any one can be had without parsing those before it."""

from dataclasses import dataclass
from functools import cached_property

from ir.errors import InputError, PassError, Source, Unsupported, WorkbenchError
from ir.load import parse, parse_lines
from ir.snapshot import Snapshot
from ir.text.dump_log import DumpLog
from workbench.step import Step, loader_notes


class LoggedSteps:
    def __init__(self, log: DumpLog, file: str) -> None:
        self.log, self.file = log, file
        self._parsed: dict[int, Snapshot | InputError] = {}

    @cached_property
    def start(self) -> Snapshot:
        """The first state that parses."""
        states = map(self._parse, range(len(self.log)))
        return next((s for s in states if isinstance(s, Snapshot)), None) or parse("", self.file)

    def changed(self, index: int) -> bool:
        """Judged by text alone, so a dump that only renumbers values counts as a change."""
        return index > 0 and self.log.state(index) is not self.log.state(index - 1)

    def step(self, index: int) -> Step:
        earlier = max(index - 1, 0)
        before, after = self._latest(earlier), self._latest(index)
        if after is not before and after.text == before.text:
            after = before
        texts = None
        if any(isinstance(self._parse(side), InputError) for side in (earlier, index)):
            texts = self._text(earlier), self._text(index)
        name = self.log.name(index) if index else "input"
        notes = () if index else loader_notes(after)
        return Step(index, name, before, after, notes, self._error(index), texts=texts)

    def _error(self, index: int) -> WorkbenchError | None:
        dump, parsed = self.log.dumps[index], self._parse(index)
        if dump.failed:
            return PassError("the log says that this pass failed", Source(dump.file, dump.line))
        if isinstance(parsed, InputError):
            return Unsupported(f"this dump cannot be read: {parsed.cause}", parsed.source)
        return None

    def _parse(self, index: int) -> Snapshot | InputError:
        state = self.log.state(index)
        if id(state) not in self._parsed:
            try:
                self._parsed[id(state)] = parse_lines(state, self.file)
            except InputError as error:
                self._parsed[id(state)] = error.with_traceback(None)
        return self._parsed[id(state)]

    def _latest(self, index: int) -> Snapshot:
        states = map(self._parse, range(index, -1, -1))
        return next((state for state in states if isinstance(state, Snapshot)), None) or self.start

    def _text(self, index: int) -> str:
        return "\n".join(line.text for line in self.log.state(index))


@dataclass(frozen=True)
class Logged:
    """A stage whose result is a state of a log."""

    steps: LoggedSteps
    index: int

    @property
    def name(self) -> str:
        return self.steps.log.name(self.index)
