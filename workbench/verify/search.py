"""Bisection over steps, some of which cannot be judged."""

from collections.abc import Callable, Sequence


def first_wrong(steps: Sequence[int], is_wrong: Callable[[int], bool | None]) -> int | None:
    """A wrong step whose nearest judged predecessor is right; None if the last judged is right.

    `is_wrong` gives None for a step that cannot be judged.
    """
    open_steps = list(steps)
    while open_steps and is_wrong(open_steps[-1]) is None:
        open_steps.pop()
    if not open_steps or not is_wrong(open_steps[-1]):
        return None
    while len(open_steps) > 1:
        middle = (len(open_steps) - 2) // 2
        wrong = is_wrong(open_steps[middle])
        if wrong is None:
            del open_steps[middle]
        elif wrong:
            del open_steps[middle + 1 :]
        else:
            del open_steps[: middle + 1]
    return open_steps[0]
