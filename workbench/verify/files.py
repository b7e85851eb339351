"""Verify one whole file. The result pickles, so that this can run in another process."""

import time
from dataclasses import dataclass
from pathlib import Path

from ir.errors import InputError, Unsupported
from ir.inputs.cases import parse_given
from ir.load import is_dump_tree
from passes.pipeline import Stage
from workbench.status import Status
from workbench.trace import Trace
from workbench.verify.backend_check import chosen_backend
from workbench.verify.results import Options, StepVerdict, Verdict, worst_of
from workbench.verify.verifier import Verifier

LONG_TRACE = 10
"""With more steps than this that change the IR, the first bad one is found by bisection."""
_SUFFIXES = (".mlir", ".mlirbc")
_STATUS_OF = {Verdict.MISMATCH: Status.WRONG, Verdict.UNCHECKED: Status.UNCHECKED}


@dataclass(frozen=True)
class FileVerdict:
    """`steps` leaves out the input. With an `error` there are none: the file was not verified."""

    path: str
    steps: tuple[StepVerdict, ...] = ()
    error: str = ""
    is_bad_input: bool = False
    seconds: float = 0.0

    @property
    def verdict(self) -> Verdict:
        return Verdict.UNCHECKED if self.error else worst_of(step.verdict for step in self.steps)

    @property
    def status(self) -> Status:
        if self.is_bad_input:
            return Status.BAD_INPUT
        if any(step.backend_fault for step in self.steps):
            return Status.WRONG
        return _STATUS_OF.get(self.verdict, Status.FINE)


def overall_status(files: list[FileVerdict]) -> Status:
    """A mismatch anywhere outranks a bad file, which outranks something left unchecked."""
    found = {file.status for file in files}
    ranked = (Status.WRONG, Status.BAD_INPUT, Status.UNCHECKED)
    return next((status for status in ranked if status in found), Status.FINE)


def expand_paths(paths: list[str]) -> list[str]:
    """Replace each folder by the MLIR files under it, unless it is the dump tree of one compile."""
    found = []
    for path in paths:
        if path == "-" or not Path(path).is_dir() or is_dump_tree(Path(path)):
            found.append(path)
            continue
        inside = [f for f in sorted(Path(path).rglob("*")) if f.suffix in _SUFFIXES and f.is_file()]
        if not inside:
            raise InputError(f"there is no .mlir file in {path}")
        found += map(str, inside)
    return list(dict.fromkeys(found))


def verify_file(
    path: str,
    pipeline: str | None = None,
    against: str | None = None,
    options: Options | None = None,
    *,
    every_step: bool = False,
) -> FileVerdict:
    """Never raises for what is wrong with the file; the result says so instead."""
    started = time.perf_counter()
    try:
        trace = Trace.open(path, pipeline, against)
        steps = verify_trace(trace, options, every_step=every_step)
        if all(step.verdict is not Verdict.MISMATCH for step in steps):
            _refuse_what_a_pass_refused(trace)
    except (InputError, Unsupported) as error:
        is_bad_input = isinstance(error, InputError)
        place = error.source or path
        text = f"{place}: {'error' if is_bad_input else 'unchecked'}: {error.cause}"
        return FileVerdict(path, (), text, is_bad_input, time.perf_counter() - started)
    return FileVerdict(path, steps, seconds=time.perf_counter() - started)


def verify_trace(
    trace: Trace, options: Options | None = None, *, every_step: bool = False
) -> tuple[StepVerdict, ...]:
    """A verdict for every step. Those that a bisection passes over are `unchecked`."""
    verifier = Verifier(trace, options)
    _refuse_bad_options(verifier)
    indices = range(1, len(trace))
    is_long = sum(map(trace.changed, indices)) > LONG_TRACE
    bad = verifier.first_bad() if is_long and not every_step else None
    if bad is None:
        return tuple(map(verifier.step, indices))
    reason = f"not run by itself, since bisection found step {bad.index} to be wrong"
    return tuple(
        StepVerdict(index, name, Verdict.UNCHECKED, reason)
        if index != bad.index and trace.changed(index)
        else verifier.step(index)
        for index, name in zip(indices, trace.names[1:], strict=True)
    )


def _refuse_bad_options(verifier: Verifier) -> None:
    """Do so even where no step changes anything, and nothing will be run."""
    chosen_backend(verifier.options.backend)
    checker = verifier.checker
    if verifier.options.inputs or verifier.options.function:
        for name in checker.names(0):
            version = checker.version(0)
            parse_given(version.functions[name], checker.given(version, name))


def _refuse_what_a_pass_refused(trace: Trace) -> None:
    for index, stage in enumerate(trace.stages, 1):
        if isinstance(stage, Stage) and isinstance(error := trace[index].error, InputError):
            raise error
