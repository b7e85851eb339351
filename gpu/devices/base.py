"""What a plan needs of a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.plan import Kernel, Target

Memory = Any
"""A flat array of bytes on the device: NumPy's or CuPy's."""

Call = Callable[[], object]


class DeviceError(Exception):
    """The device is missing, or failed to compile, allocate or launch."""


class Device(ABC):
    target: Target
    description: str
    """The hardware, for a person to read."""
    cache_bytes: int
    """The size of its last-level cache."""

    @abstractmethod
    def compile(self, kernels: Iterable[Kernel]) -> None:
        """Make these ready to launch. A batch is faster than one at a time."""

    @abstractmethod
    def allocate(self, nbytes: int) -> Memory: ...

    @abstractmethod
    def upload(self, data: NDArray[np.uint8], *, writable: bool) -> Memory:
        """Memory that holds `data`. Unless it is `writable`, it may be `data` itself."""

    @abstractmethod
    def download(self, memory: Memory) -> NDArray[np.uint8]:
        """The bytes once earlier launches are done. They may be `memory` itself."""

    @abstractmethod
    def bind(self, kernel: Kernel, arguments: Sequence[tuple[Memory, int] | int]) -> Call:
        """A call that launches a compiled kernel. A pointer is some memory and a byte offset."""

    @abstractmethod
    def time(self, calls: Sequence[Call]) -> list[float]:
        """Make bound calls in order, and return the milliseconds that each took."""


def holding(memory: object, call: Call) -> Call:
    """`call`, made to keep alive the memory that it knows only by address."""
    call.__dict__["memory"] = memory
    return call
