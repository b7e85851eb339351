"""Tell the user how to see a mismatch again."""

import shlex
from collections.abc import Sequence

from ir.snapshot import Snapshot
from ir.values import format_value
from passes.pipeline import Stage
from workbench.trace import Trace
from workbench.verify.results import Options
from workbench.verify.trials import Trial

_ELEMENTS_SHOWN = 24


def repeat_command(trace: Trace, index: int, options: Options, function: str | None) -> str:
    """The command that verifies the pipeline up to a step, on the same inputs."""
    stages = trace.stages[:index]
    words = []
    if passes := [stage.text for stage in stages if isinstance(stage, Stage)]:
        words += ["-p", ",".join(passes)]
    if others := [stage for stage in stages if isinstance(stage, Snapshot)]:
        words += ["--against", others[-1].sources[0].file]
    return verify_command(trace.path, words, options, function)


def verify_command(path: str, words: Sequence[str], options: Options, function: str | None) -> str:
    flags = {
        "--function": function,
        "--seed": options.seed or None,
        "--rtol": options.rtol,
        "--atol": options.atol,
    }
    given = [f"{flag}={value}" for flag, value in flags.items() if value is not None]
    given += [f"--input={value}" for value in options.inputs]
    path = f"./{path}" if path.startswith("-") and path != "-" else path
    return shlex.join(["irwb", "verify", path, *words, *given])


def describe_inputs(trial: Trial) -> str:
    """The case, with its very values if they are few."""
    elements = sum(array.size for array in trial.inputs)
    if not 0 < elements <= _ELEMENTS_SHOWN or trial.case.calls > 1:
        return trial.case.label
    return f"{trial.case.family} inputs " + ", ".join(map(format_value, trial.inputs))
