"""A plan: what a function does to a device, as plain data.

    Allocate(buffer) … Upload(buffer, data) … Launch(kernel, arguments) … Free(buffer)

A plan is made for concrete inputs, so it has no control flow left. This module needs only NumPy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Target = Literal["cpu", "cuda"]

BUFFER_ALIGNMENT = 16
"""Every device starts every buffer at a multiple of this many bytes."""


@dataclass(frozen=True, slots=True)
class Buffer:
    id: int
    nbytes: int


@dataclass(frozen=True, slots=True)
class View:
    """An array inside a buffer. `strides` and `offset` count elements."""

    buffer: Buffer
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def byte_offset(self) -> int:
        return self.offset * self.dtype.itemsize

    @property
    def footprint(self) -> int:
        """The bytes it covers, each counted once however often a stride repeats it."""
        if self.size == 0:
            return 0
        axes = [(n, abs(step)) for n, step in zip(self.shape, self.strides, strict=True) if step]
        span = 1 + sum((size - 1) * stride for size, stride in axes)
        return min(span, math.prod(size for size, _ in axes)) * self.dtype.itemsize


def row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The strides of a dense array."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True, slots=True)
class Kernel:
    """One function called `name`, with a parameter for each argument of its launch.

        cuda:  extern "C" __global__ void name(const float *x, float *y, long long n)
        cpu:   static void name(const float *x, float *y, long long n, long long task)

    On `cuda` it runs as `grid` blocks of `block` threads, both one-dimensional. On `cpu` it is
    called once for each `task` below `grid`, on several threads and in any order.
    `helpers` are the includes, types and functions it needs; kernels that are compiled together
    share those of equal text. Names need not be unique.
    """

    name: str
    source: str
    grid: int = 1
    block: int = 1
    helpers: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """A whole source file."""
        return "\n".join((*self.helpers, self.source))


@dataclass(frozen=True, slots=True)
class Pointer:
    """The address of a view's first element, and what the kernel does with the view."""

    view: View
    access: Literal["read", "write", "update"] = "read"


@dataclass(frozen=True, slots=True)
class Launch:
    """An `int` among the arguments is passed as a `long long`."""

    kernel: Kernel
    arguments: tuple[Pointer | int, ...]
    label: str = ""
    """The op it stands for, as `Op.label` names it."""
    op_id: int | None = None

    @property
    def pointers(self) -> list[Pointer]:
        return [argument for argument in self.arguments if isinstance(argument, Pointer)]

    @property
    def written(self) -> set[Buffer]:
        return {pointer.view.buffer for pointer in self.pointers if pointer.access != "read"}

    @property
    def bytes_moved(self) -> int:
        """The least traffic it can cause: each view read once, or written once, or both."""
        return sum(
            p.view.footprint * (2 if p.access == "update" else 1) for p in set(self.pointers)
        )


@dataclass(frozen=True, slots=True)
class Allocate:
    buffer: Buffer


@dataclass(frozen=True, slots=True, eq=False)
class Upload:
    """Make a buffer that holds `data`: the function's input number `input`, or a constant."""

    buffer: Buffer
    data: NDArray[Any]
    input: int | None = None


@dataclass(frozen=True, slots=True)
class Free:
    buffer: Buffer


Action = Allocate | Upload | Launch | Free


@dataclass
class Plan:
    target: Target
    actions: list[Action] = field(default_factory=list)
    outputs: list[View] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """For each output: `result 0`, `argument 1` or `global @name`."""
    notes: list[str] = field(default_factory=list)
    """What the user should know of it, such as an aliasing mark that cost a copy."""

    @property
    def launches(self) -> list[Launch]:
        return [action for action in self.actions if isinstance(action, Launch)]

    @property
    def kernels(self) -> list[Kernel]:
        """Each distinct kernel, in order of first launch."""
        return list(dict.fromkeys(launch.kernel for launch in self.launches))

    @property
    def bytes_moved(self) -> int:
        return sum(launch.bytes_moved for launch in self.launches)

    @property
    def peak_bytes(self) -> int:
        """The most memory that is live at once, inputs included."""
        live = peak = 0
        for action in self.actions:
            if isinstance(action, Free):
                live -= action.buffer.nbytes
            elif not isinstance(action, Launch):
                live += action.buffer.nbytes
                peak = max(peak, live)
        return peak
