"""Write a folder that verifies and times traces on a GPU host with only NumPy and CuPy."""

import importlib.util
import json
from collections.abc import Sequence
from pathlib import Path

from gpu.bundle.store import FORMAT, MANIFEST, VERSION, Json, Writer
from gpu.bundle.values import pack_expectation, pack_input
from ir.errors import Fault, InputError, Source, Unsupported
from ir.inputs.cases import Case
from workbench.files import write_output
from workbench.trace import Trace
from workbench.verify.backend_check import expectations
from workbench.workload import Program, Workload

CARRIED_MODULES = (
    "gpu.bundle.runner",
    "gpu.bundle.store",
    "gpu.bundle.values",
    "gpu.devices.base",
    "gpu.devices.cuda",
    "gpu.machine",
    "gpu.memory_system",
    "gpu.plan",
    "gpu.replay",
    "gpu.timings",
    "gpu.units",
    "ir.compare",
    "ir.inputs.arrays",
)
_LIBRARY = "runtime"
_RUN = f'''\
"""Verify and time this bundle: `python run.py [--json]`. It needs NumPy, CuPy and a GPU."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "{_LIBRARY}"))

from gpu.bundle.runner import main

sys.exit(main(HERE))
'''


class _Portable(Workload):
    """Its inputs are those that the runner will make, and `packed` says how."""

    def __init__(
        self, writer: Writer, trace: Trace, function: str | None, inputs: Sequence[str], seed: int
    ) -> None:
        super().__init__(trace, "cuda", function, inputs, seed)
        self.writer = writer
        self.packed: dict[Case, list[Json]] = {}

    def case_of(self, usual: Case) -> Case:
        pairs = [pack_input(self.writer, source) for source in usual.sources]
        case = Case(usual.family, tuple(array for _, array in pairs), usual.label)
        self.packed[case] = [packed for packed, _ in pairs]
        return case


def write_bundle(
    traces: Sequence[Trace],
    folder: str | Path,
    function: str | None = None,
    inputs: Sequence[str] = (),
    seed: int = 0,
) -> Json:
    """Write a bundle, and return its manifest. Only an earlier bundle is written over."""
    folder, writer = Path(folder), Writer()
    earlier = _earlier_files(folder)
    programs = [_program(_Portable(writer, trace, function, inputs, seed)) for trace in traces]
    files = writer.files | _runner_files()
    manifest = {"format": FORMAT, "version": VERSION, "programs": programs, "files": sorted(files)}
    # The manifest goes first, so that a folder left half written is still known as a bundle.
    files = {MANIFEST: json.dumps(manifest).encode(), **files}
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_output(folder / name, content)
        for path in [*folder.glob("kernels/*.cu"), *folder.glob("data/*.npy")]:
            if (name := path.relative_to(folder).as_posix()) in earlier and name not in files:
                path.unlink()
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}", Source(str(folder))) from None
    return manifest


def _earlier_files(folder: Path) -> set[str]:
    try:
        if not folder.exists() or not any(folder.iterdir()):
            return set()
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] == FORMAT:
            return set(manifest["files"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise InputError("this exists and is no bundle; choose a new folder", Source(str(folder)))


def _program(workload: _Portable) -> Json:
    steps = [_step(workload, index) for index in range(len(workload.trace))]
    return {
        "path": Path(workload.trace.path).name,
        "function": workload.function.name,
        "inputs": list(workload.packed.values()),
        "steps": steps,
    }


def _step(workload: _Portable, index: int) -> Json:
    program = workload.program(index)
    step = {
        "pass": workload.trace[index].name,
        "problem": program.problem,
        "wrong": program.is_wrong,
    }
    if (same_as := workload.same_as(index)) is not None:
        return step | {"same_as": same_as}
    if not (program.plan and program.case):
        return step
    try:
        expected = _expected(workload, program)
    except (Unsupported, Fault) as error:
        expected, step["problem"] = [], program.problem or f"cannot be checked: {error}"
    case = list(workload.packed).index(program.case)
    return step | {"plan": workload.writer.plan(program.plan), "inputs": case, "expected": expected}


def _expected(workload: _Portable, program: Program) -> list[Json]:
    assert program.plan and program.function
    inputs = workload.trial(program).inputs_for(program.function)
    wanted = expectations(program.snapshot, program.function.name, inputs)
    return [
        pack_expectation(workload.writer, view.dtype, output.expected, output.allowed)
        for view, output in zip(program.plan.outputs, wanted, strict=True)
    ]


def _runner_files() -> dict[str, bytes]:
    files = {"run.py": _RUN.encode()}
    for module in CARRIED_MODULES:
        found = importlib.util.find_spec(module)
        assert found and found.origin
        path = Path(_LIBRARY, *module.split("."))
        files[f"{path.as_posix()}.py"] = Path(found.origin).read_bytes()
        files |= {f"{package.as_posix()}/__init__.py": b"" for package in path.parents[:-2]}
    return files
