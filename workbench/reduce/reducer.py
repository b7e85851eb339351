"""The search for a small reproducer."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ir import reference
from ir.errors import InputError, Source, Unsupported, WorkbenchError
from ir.functions import Function, entry_points
from ir.inputs.cases import first_case
from ir.load import parse
from ir.model import Op, Value
from ir.snapshot import Snapshot
from ir.values import spell_value
from passes.pipeline import Stage, parse_pipeline
from workbench.lineage import Lineage
from workbench.reduce import cuts, shapes
from workbench.reduce.reproducer import Reproducer
from workbench.trace import Trace
from workbench.verify import Options, StepVerdict, Verdict, Verifier

MOST_ATTEMPTS = 1500
_WINDOW = 8
_RADII = (0, 1, 2, 4, 8)


class Reducer:
    """`best` is the smallest reproducer so far, so the search can be stopped at any time."""

    def __init__(self, trace: Trace, options: Options | None = None) -> None:
        verifier = Verifier(trace, replace(options or Options(), backend="reference"))
        self.found = _first_mismatch(verifier)
        self.first = self.best = _shortest_tail(verifier, self.found)
        self._failure = self.best.failure
        self._attempts = 0

    def shrink(self) -> Reproducer:
        self._drop_passes()
        if self.best.options.inputs:
            self._try(partial(replace, self.best, options=replace(self.best.options, inputs=())))
        self._cut_around_bad_op()
        while True:
            before = self.best
            self._drop_symbols()
            for name in [function.name for function in self._functions()]:
                self._drop_ops(name)
            if not self.best.options.inputs:
                self._drop_results()
                self._shrink_sizes()
                self._bypass_ops()
            if self.best is before:
                return self.best

    def _try(self, make: Callable[[], Reproducer | Snapshot]) -> bool:
        """Keep what `make` gives if it fails as the original did."""
        self._attempts += 1
        if self._attempts > MOST_ATTEMPTS:
            return False
        with suppress(WorkbenchError):
            made = make()
            candidate = replace(self.best, program=made) if isinstance(made, Snapshot) else made
            is_new = candidate.program is self.best.program or _differs(candidate, self.best)
            if is_new and candidate.failure == self._failure:
                self.best = candidate
                return True
        return False

    def _functions(self) -> list[Function]:
        return entry_points(self.best.program.root, self.best.options.function)

    def _function(self, name: str) -> Function:
        return entry_points(self.best.program.root, name)[0]

    def _drop_passes(self) -> None:
        for position in reversed(range(len(self.best.stages) - 1)):
            stages = self.best.stages[:position] + self.best.stages[position + 1 :]
            self._try(partial(replace, self.best, stages=stages))

    def _cut_around_bad_op(self) -> None:
        """The op at fault and its neighbours are most often enough, which saves a long search."""
        trace = self.best.verifier.trace
        step = self.best.verifier.step(-1)
        if step.first_bad_op is None or step.function is None:
            return
        function = self._function(step.function)
        removable = set(cuts.removable_ops(function))
        origins = Lineage(trace).diff(0, -1).made_from(step.first_bad_op.id)
        near = {outer for op in origins for outer in (op, *op.ancestors())} & removable
        for radius in range(_RADII[-1] + 1):
            ids = {op.id for op in near}
            if near and radius in _RADII and self._try(partial(self._keeping, function, ids)):
                return
            near |= {neighbour for op in near for neighbour in _neighbours(op)} & removable

    def _cut_to_a_window(self, function: Function) -> None:
        """Trying a few ops at a time is far cheaper than trying all but a few."""
        ids = [op.id for op in cuts.removable_ops(function)]
        for start in range(0, len(ids), _WINDOW // 2) if len(ids) > 2 * _WINDOW else ():
            if self._try(partial(self._keeping, function, set(ids[start : start + _WINDOW]))):
                return

    def _drop_symbols(self) -> None:
        if any(op.name.endswith(".call") for op in self.best.program.ops):
            self._try(partial(cuts.inlined, self.best.program))
        self._drop_in_chunks(
            lambda: [op.id for op in self.best.program.root.body.ops],
            lambda kept, dropped: cuts.without_ops(self.best.program, dropped),
        )

    def _drop_ops(self, name: str) -> None:
        self._cut_to_a_window(self._function(name))
        self._drop_in_chunks(
            lambda: [op.id for op in cuts.removable_ops(self._function(name))],
            lambda kept, dropped: self._keeping(self._function(name), kept),
        )

    def _drop_in_chunks(
        self,
        list_ids: Callable[[], list[int]],
        make: Callable[[set[int], set[int]], Reproducer | Snapshot],
    ) -> None:
        """Delta debugging: try without each half, then without each quarter, and so on."""
        size = len(list_ids())
        while size > 1:
            size, start = (size + 1) // 2, 0
            while start < len(ids := list_ids()):
                dropped = set(ids[start : start + size])
                kept = set(ids) - dropped
                if not (kept and self._try(partial(make, kept, dropped))):
                    start += size

    def _drop_results(self) -> None:
        for name in [function.name for function in self._functions()]:
            for position in reversed(range(len(self._function(name).op.body.terminator.operands))):
                function = self._function(name)
                if len(function.op.body.terminator.operands) > 1:
                    self._try(partial(cuts.without_result, self.best.program, function, position))

    def _shrink_sizes(self) -> None:
        file = self.best.program.sources[0].file
        for size in shapes.sizes_in(self.best.program):
            for text in shapes.with_smaller_size(self.best.program, size):
                if self._try(partial(parse, text, file)):
                    break

    def _bypass_ops(self) -> None:
        turn = 0
        while turn < len(choices := list(cuts.bypasses(self.best.program))):
            if not self._try(partial(cuts.bypassed, self.best.program, *choices[turn])):
                turn += 1

    def _keeping(self, function: Function, ids: Collection[int]) -> Reproducer:
        """With the user's own inputs, each new argument gets the value that they led to."""
        program, meanings = cuts.keep_only(self.best.program, function, ids)
        options = self.best.options
        if options.inputs:
            values = _all_values(function, options)
            if not values.keys() >= set(meanings):
                raise Unsupported("a value at the cut is not known")
            inputs = tuple(spell_value(values[value], value.type.element) for value in meanings)
            options = replace(options, inputs=inputs)
        return replace(self.best, program=program, options=options)


def _first_mismatch(verifier: Verifier) -> StepVerdict:
    place = Source(verifier.trace.path)
    if found := verifier.first_bad():
        return found
    steps = [verifier.step(index) for index in range(1, len(verifier.trace))]
    for step in steps:
        if step.verdict is Verdict.MISMATCH:
            return step
    for step in steps:
        if step.verdict is Verdict.UNCHECKED:
            cause = f"no mismatch to reduce, but {step.name} is unchecked: {step.reason}"
            raise Unsupported(cause, place)
    raise InputError("there is nothing to reduce: no step is a mismatch", place)


def _shortest_tail(verifier: Verifier, found: StepVerdict) -> Reproducer:
    """The bad pass on the IR just before it; failing that, with the passes before it too."""
    trace, stages = verifier.trace, list[Stage]()
    options = replace(verifier.options, function=found.function or verifier.options.function)
    for index in range(found.index, 0, -1):
        stage = trace.stages[index - 1]
        try:  # A log only names its passes, which may be ones that can be run here.
            stages[:0] = [stage] if isinstance(stage, Stage) else parse_pipeline(trace.names[index])
        except InputError:
            break
        candidate = Reproducer(trace[index].before, tuple(stages), options)
        if candidate.failure:
            return candidate
    cause = f"step {found.index} ({found.name}) is wrong, but the failure cannot be repeated here"
    raise Unsupported(f"{cause}; give the input with -p and the pass", Source(trace.path))


def _differs(candidate: Reproducer, best: Reproducer) -> bool:
    return candidate.program.text != best.program.text


def _neighbours(op: Op) -> Iterator[Op]:
    yield from (v.producer for inner in op.walk() for v in inner.operands if v.producer)
    for user in (user for result in op.results for user in result.users):
        yield from (user, *user.ancestors())


def _all_values(function: Function, options: Options) -> dict[Value, Any]:
    inputs = first_case(function, options.inputs, options.seed).arrays()
    values = dict(zip((parameter.value for parameter in function.parameters), inputs, strict=True))

    def observe(op: Op, operands: list[Any], results: list[Any]) -> None:
        if op.parent is function.op:
            arrays = zip(op.results, results, strict=True)
            values.update((v, np.array(x)) for v, x in arrays if v.type.kind != "other")

    reference.run(function, inputs, observer=observe)
    return values
