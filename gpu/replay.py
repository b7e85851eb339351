"""Time plans: kernels only, from cold caches, and from the same state every time."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.devices.base import Call, Device, Memory
from gpu.machine import Machine, as_bytes
from gpu.memory_system import cache_evictor
from gpu.plan import Allocate, Free, Plan, Upload

WARM_UPS = 2
FEWEST_REPEATS = 5
MOST_REPEATS = 41
SECONDS_PER_PLAN = 0.4

Uploads = dict[Hashable, Memory]
"""Device memory, by the host memory that it is a copy of."""


@dataclass(frozen=True)
class Measurement:
    samples: NDArray[np.float64]
    """Milliseconds, with a row for each repeat and a column for each launch."""

    @property
    def repeats(self) -> int:
        return len(self.samples)

    @property
    def median_ms(self) -> float:
        return float(np.median(self.samples.sum(axis=1)))

    @property
    def spread_ms(self) -> float:
        """The distance between the first and third quartiles."""
        low, high = np.percentile(self.samples.sum(axis=1), [25, 75])
        return float(high - low)

    @cached_property
    def launches(self) -> list[tuple[float, float]]:
        """Each launch's median and spread."""
        low, median, high = np.percentile(self.samples, [25, 50, 75], axis=0)
        return list(zip(median.tolist(), (high - low).tolist(), strict=True))


class Replay:
    """A plan with all compiling, allocating and uploading done, to be launched again and again.

    Replays that are given the same `uploads` share the inputs that they only read.
    """

    def __init__(self, plan: Plan, device: Device, uploads: Uploads | None = None) -> None:
        self.plan, self.device = plan, device
        self._machine = Machine(device)
        self._uploads = {} if uploads is None else uploads
        self._originals: list[tuple[Memory, Memory]] = []
        device.compile(plan.kernels)
        self._place_buffers()
        self._calls = [self._machine.bind(launch) for launch in plan.launches]

    def run(self, evict: Call) -> list[float]:
        """The milliseconds of each launch."""
        for memory, original in self._originals:
            memory[...] = original
        evict()
        return self.device.time(self._calls)

    def outputs(self) -> list[NDArray[Any]]:
        """What the latest run computed."""
        return [self._machine.read(view) for view in self.plan.outputs]

    def _place_buffers(self) -> None:
        """A freed buffer's memory serves the next of its size, as under a pooling allocator."""
        memory = self._machine.memory
        written = {buffer for launch in self.plan.launches for buffer in launch.written}
        uploaded = {action.buffer for action in self.plan.actions if isinstance(action, Upload)}
        spare: dict[int, list[Memory]] = defaultdict(list)
        for action in self.plan.actions:
            match action:
                case Allocate(buffer):
                    alike = spare[buffer.nbytes]
                    memory[buffer] = alike.pop() if alike else self.device.allocate(buffer.nbytes)
                case Upload(buffer, data):
                    memory[buffer] = self._upload(data, buffer in written)
                case Free(buffer) if buffer not in uploaded:
                    spare[buffer.nbytes].append(memory[buffer])

    def _upload(self, data: NDArray[Any], is_written: bool) -> Memory:
        key = data.ctypes.data, data.shape, data.strides, data.itemsize
        if key not in self._uploads:
            self._uploads[key] = self.device.upload(as_bytes(data), writable=True)
        original = self._uploads[key]
        if not is_written:
            return original
        self._originals.append((self.device.allocate(data.nbytes), original))
        return self._originals[-1][0]


def measure(
    replays: Sequence[Replay], progress: Callable[[str], object] = lambda text: None
) -> list[Measurement]:
    """Time plans on one device, taking turns, so that a change in the machine's load hits all.

    `progress` is called before each round, and may raise to cancel.
    """
    if not replays:
        return []
    evict = cache_evictor(replays[0].device)
    for _ in range(WARM_UPS):
        progress("warming up")
        for replay in replays:
            replay.run(evict)
    rounds: list[list[list[float]]] = []
    deadline = time.monotonic() + SECONDS_PER_PLAN * len(replays)
    while len(rounds) < FEWEST_REPEATS or (
        len(rounds) < MOST_REPEATS and time.monotonic() < deadline
    ):
        progress(f"timing, repeat {len(rounds) + 1}")
        rounds.append([replay.run(evict) for replay in replays])
    return [Measurement(np.array(samples, np.float64)) for samples in zip(*rounds, strict=True)]
