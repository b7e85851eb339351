"""What the kernel and buffer views show of a plan. Unlike the plan, it holds none of the data."""

from dataclasses import dataclass, field

from gpu.plan import Buffer, Free, Launch, Plan, Target, Upload
from gpu.timings import StepTiming
from ir.inputs.cases import first_case
from ir.listing import listing
from ir.snapshot import Snapshot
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
    helpers = dict.fromkeys(helper for kernel in plan.kernels for helper in kernel.helpers)
    return Program(
        function.name,
        _kernels(plan, snapshot),
        list(helpers),
        _lifetimes(plan, snapshot),
        len(plan.launches),
        plan.peak_bytes,
        plan.notes,
    )


def timed_kernels(snapshot: Snapshot, timing: StepTiming) -> list[TimedKernel]:
    if not timing.kernels:
        return []
    found: dict[tuple[str, int | None], TimedKernel] = {}
    for launch in timing.kernels:
        key = launch.name, launch.op_id
        if key not in found:
            found[key] = TimedKernel(launch.op_id, _title(snapshot, launch.op_id, launch.name))
        found[key].median_ms += launch.median_ms
        found[key].spread_ms += launch.spread_ms
        found[key].bytes_moved += launch.bytes_moved
        found[key].launches += 1
    return list(found.values())


def _result_name(snapshot: Snapshot, op_id: int | None) -> str:
    return "" if op_id is None else listing(snapshot).result_name(snapshot.ops[op_id])


def _title(snapshot: Snapshot, op_id: int | None, kernel: str) -> str:
    """`%3 reduce add`; or `%3 finish`, where a reduction was split among threads."""
    if op_id is None:
        return kernel
    doing = describe(snapshot.ops[op_id], listing(snapshot)).title
    doing = "finish" if kernel.endswith("_finish") else doing
    return f"{_result_name(snapshot, op_id)} {doing}".strip()


def _kernels(plan: Plan, snapshot: Snapshot) -> list[Listed]:
    found: dict[tuple[str, int | None], Listed] = {}
    for launch in plan.launches:
        kernel, key = launch.kernel, (launch.kernel.source, launch.op_id)
        if key not in found:
            title = _title(snapshot, launch.op_id, kernel.name)
            found[key] = Listed(kernel.source, launch.op_id, title, kernel.grid, kernel.block, 0)
        found[key].launches += 1
        found[key].bytes_moved += launch.bytes_moved
    return list(found.values())


def _lifetimes(plan: Plan, snapshot: Snapshot) -> list[Lifetime]:
    found: dict[Buffer, Lifetime] = {}
    launches = plan.launches
    now, end = 0, len(launches) + 1
    for action in plan.actions:
        if isinstance(action, Launch):
            _record(action, now, found, snapshot)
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


def _record(launch: Launch, now: int, found: dict[Buffer, Lifetime], snapshot: Snapshot) -> None:
    for pointer in launch.pointers:
        life = found[pointer.view.buffer]
        same = life.accesses.get(now, pointer.access) == pointer.access
        life.accesses[now] = pointer.access if same else "update"
        if pointer.access != "read":
            life.tenants.append(_result_name(snapshot, launch.op_id) or launch.kernel.name)
            if launch.op_id is not None:
                life.op_ids.append(launch.op_id)
