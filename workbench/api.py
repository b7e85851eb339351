"""`irwb verify` for scripts and tests."""

from functools import partial
from pathlib import Path
from typing import Any

from ir.load import parse
from passes.base import Pass
from passes.pipeline import Stage, parse_pipeline
from passes.registry import DEFAULT_PIPELINE
from workbench.batch import Limits, in_order, run_batch
from workbench.status import Status
from workbench.trace import Trace
from workbench.verify import FileVerdict, Options, formats, verify_file, verify_trace
from workbench.verify.files import expand_paths


def verify_files(
    *paths: str | Path,
    pipeline: str | None = None,
    jobs: int | None = None,
    timeout: float = Limits.seconds,
    memory: float | None = None,
    **options: Any,
) -> list[FileVerdict]:
    """Verify files and folders in parallel. `options` are the fields of `Options`."""
    files = expand_paths(list(map(str, paths)))
    verify = partial(verify_file, pipeline=pipeline, options=Options(**options))
    return in_order(files, run_batch(files, verify, Limits(jobs, timeout, memory)))


def assert_verified(program: str | Path | Trace, *passes: str | Pass, **options: Any) -> Trace:
    """Fail unless every step is `exact` or `rounding`, and return the trace for more checks.

    `program` is MLIR text, a file or a trace. Each of `passes` is a pipeline or a `Pass`.
    """
    __tracebackhide__ = True  # pytest then points at the caller.
    trace = program if isinstance(program, Trace) else _opened(program, bool(passes))
    for given in passes:
        stages = parse_pipeline(given) if isinstance(given, str) else [Stage(given.name, given)]
        trace = trace.with_stages([*trace.stages, *stages])
    result = FileVerdict(trace.path, verify_trace(trace, Options(**options)))
    if result.status is not Status.FINE:
        raise AssertionError(formats.as_text(result))
    return trace


def _opened(program: str | Path, has_passes: bool) -> Trace:
    if isinstance(program, str) and "{" in program:
        return Trace(parse(program), parse_pipeline("" if has_passes else DEFAULT_PIPELINE))
    return Trace.open(program, "" if has_passes else None)
