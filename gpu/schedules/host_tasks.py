"""How a reduction is cut into tasks for the host's threads.

The cut never depends on the number of cores, so neither does the result.
"""

from gpu.codegen.reduction import Operand
from gpu.schedules.loops import ceil_div

SIMD = "#pragma omp simd"
TASKS_WANTED = 32
TASK_ELEMENTS = 1 << 16
"""Less work than this is not worth handing to another thread."""
_NEAR_CACHE_BYTES = 1 << 20


def splits_for(tasks: int, steps: int, step_elements: int, fewest_steps: int = 1) -> int:
    """Into how many parts to cut each task's steps, when there are too few tasks."""
    if 4 * tasks > TASKS_WANTED * 3:
        return 1
    worthwhile = min(steps * step_elements // TASK_ELEMENTS, steps // fewest_steps)
    return max(1, min(ceil_div(TASKS_WANTED, tasks), worthwhile))


def step_range(tasks: int, splits: int, steps: int) -> list[str]:
    """Declare `begin` and `end`, the steps that fall to this task."""
    if splits == 1:
        return [f"const long long begin = 0, end = {steps};"]
    return [
        f"const long long split = task / {tasks};",
        f"const long long begin = split * {steps} / {splits}, "
        f"end = (split + 1) * {steps} / {splits};",
    ]


def is_worth_prefetching(operand: Operand) -> bool:
    return operand.view.footprint > _NEAR_CACHE_BYTES
