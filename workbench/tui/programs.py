"""What the kernel and buffer views show of a plan. Unlike the plan, it holds none of the data."""

from dataclasses import dataclass, field

from gpu.plan import Buffer, Free, Launch, Plan, Target, Upload
from gpu.timings import StepTiming
from ir.inputs.cases import first_case
from ir.listing import listing
from ir.snapshot import Snapshot
from passes.to_linalg import runnable
from workbench.backends import choose_function, kernel_source
from workbench.draw.describe import describe
from workbench.tui.request import Request


@dataclass
class Listed:
    """A kernel, with the op that it stands for."""

    source: str
    op_id: int | None
    title: str
    grid: int
    block: int
    bytes_moved: int
    launches: int = 0


@dataclass(eq=False)
class TimedKernel:
    """The launches of one kernel for one op, added up."""

    op_id: int | None
    title: str
    median_ms: float = 0.0
    spread_ms: float = 0.0
    bytes_moved: int = 0
    launches: int = 0


@dataclass
class Lifetime:
    """A buffer. Time is counted in launches: it is live from `first` up to but not at `end`."""

    nbytes: int
    first: int
    end: int
    tenants: list[str] = field(default_factory=list)
    """All that it holds, in turn: an argument, ops' results, an output."""
    op_ids: list[int] = field(default_factory=list)
    accesses: dict[int, str] = field(default_factory=dict)
    is_input: bool = False
    """Whether it comes filled: with an argument, or a tensor constant or global."""
    is_output: bool = False


@dataclass(frozen=True)
class Program:
    function: str
    kernels: list[Listed]
    helpers: list[str]
    buffers: list[Lifetime]
    launches: int
    peak_bytes: int
    notes: list[str]


def program(snapshot: Snapshot, target: Target, request: Request) -> Program:
    function = choose_function(snapshot, request.function)
    inputs = first_case(function, request.inputs, request.seed).arrays()
    plan = kernel_source(snapshot, function.name, inputs, target)
    ops = _OpFinder(snapshot)
    helpers = dict.fromkeys(helper for kernel in plan.kernels for helper in kernel.helpers)
    return Program(
        function.name,
        _kernels(plan, ops),
        list(helpers),
        _lifetimes(plan, ops),
        len(plan.launches),
        plan.peak_bytes,
        plan.notes,
    )


def timed_kernels(snapshot: Snapshot, timing: StepTiming) -> list[TimedKernel]:
    if not timing.kernels:
        return []
    ops = _OpFinder(snapshot)
    found: dict[tuple[str, int | None], TimedKernel] = {}
    for launch in timing.kernels:
        key = launch.name, launch.op_id
        if key not in found:
            found[key] = TimedKernel(ops.id(launch.op_id), ops.title(launch.op_id, launch.name))
        found[key].median_ms += launch.median_ms
        found[key].spread_ms += launch.spread_ms
        found[key].bytes_moved += launch.bytes_moved
        found[key].launches += 1
    return list(found.values())


class _OpFinder:
    """Kernels are made from a lowered copy of framework IR; this leads back to the user's ops."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._lowered = snapshot, runnable(snapshot)
        self._by_source = {source: id for id, source in reversed([*enumerate(snapshot.sources)])}

    def id(self, launched: int | None) -> int | None:
        if launched is None or self._lowered is self._snapshot:
            return launched
        source = self._lowered.sources[launched]
        return self._by_source.get(source) if source.line else None

    def name(self, launched: int | None) -> str:
        """The name of the op's result in the IR view, if it has one."""
        op_id = self.id(launched)
        return (
            "" if op_id is None else listing(self._snapshot).result_name(self._snapshot.ops[op_id])
        )

    def title(self, launched: int | None, kernel: str) -> str:
        """`reduce add %3`; or `finish %3`, where a reduction was split among threads."""
        if launched is None:
            return kernel
        doing = describe(self._lowered.ops[launched], listing(self._lowered)).title
        return f"{'finish' if kernel.endswith('_finish') else doing} {self.name(launched)}".strip()


def _kernels(plan: Plan, ops: _OpFinder) -> list[Listed]:
    found: dict[tuple[str, int | None], Listed] = {}
    for launch in plan.launches:
        kernel, key = launch.kernel, (launch.kernel.source, launch.op_id)
        if key not in found:
            title = ops.title(launch.op_id, kernel.name)
            op_id = ops.id(launch.op_id)
            found[key] = Listed(kernel.source, op_id, title, kernel.grid, kernel.block, 0)
        found[key].launches += 1
        found[key].bytes_moved += launch.bytes_moved
    return list(found.values())


def _lifetimes(plan: Plan, ops: _OpFinder) -> list[Lifetime]:
    found: dict[Buffer, Lifetime] = {}
    launches = plan.launches
    now, end = 0, len(launches) + 1
    for action in plan.actions:
        if isinstance(action, Launch):
            _record(action, now, found, ops)
            now += 1
        elif isinstance(action, Free):
            found[action.buffer].end = now
        else:
            life = found[action.buffer] = Lifetime(action.buffer.nbytes, now, end)
            if isinstance(action, Upload):
                life.is_input = action.input is not None or action.data.size > 1
                life.tenants.append(_uploaded(action))
    for name, view in zip(plan.names, plan.outputs, strict=True):
        found[view.buffer].tenants.append(name)
        found[view.buffer].is_output = True
    for life in found.values():
        life.tenants = list(dict.fromkeys(life.tenants))
        users = {launches[tick].op_id for tick in life.accesses}
        if len(users) == 1 and len(life.accesses) > 1 and life.op_ids and not life.is_output:
            life.tenants[-1] += " (scratch)" * (not life.is_input)
    return list(found.values())


def _uploaded(upload: Upload) -> str:
    if upload.input is not None:
        return f"argument {upload.input}"
    return "initial data" if upload.data.size > 1 else "constant"


def _record(launch: Launch, now: int, found: dict[Buffer, Lifetime], ops: _OpFinder) -> None:
    for pointer in launch.pointers:
        life = found[pointer.view.buffer]
        same = life.accesses.get(now, pointer.access) == pointer.access
        life.accesses[now] = pointer.access if same else "update"
        if pointer.access != "read":
            life.tenants.append(ops.name(launch.op_id) or launch.kernel.name)
            if (op_id := ops.id(launch.op_id)) is not None:
                life.op_ids.append(op_id)
