"""Write a plan action by action, and run it only as far as a value is needed."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.devices.base import Device, DeviceError
from gpu.machine import Machine
from gpu.plan import Allocate, Buffer, Free, Launch, Plan, Target, Upload, View, row_major


class Recorder:
    """Nothing runs until `read`, so kernels compile in batches, and a plan needs no run at all."""

    def __init__(self, device: Device) -> None:
        self._begin(device.target)
        self._machine = Machine(device)
        self._done = 0

    def _begin(self, target: Target) -> None:
        self.target = target
        self.plan = Plan(target)
        self._buffers = 0

    def allocate(self, shape: Sequence[int], dtype: np.dtype[Any]) -> View:
        """A dense array with unset contents."""
        view = self._new_view(tuple(shape), dtype)
        self.plan.actions.append(Allocate(view.buffer))
        return view

    def upload(self, data: NDArray[Any], input: int | None = None) -> View:
        """A dense array that holds a constant, or input number `input`. `data` is never changed."""
        view = self._new_view(data.shape, data.dtype)
        self.plan.actions.append(Upload(view.buffer, data, input))
        return view

    def launch(self, launch: Launch) -> None:
        if launch.kernel.grid > 0:
            self.plan.actions.append(launch)

    def free(self, buffer: Buffer) -> None:
        self.plan.actions.append(Free(buffer))

    def read(self, view: View) -> NDArray[Any]:
        """Run all that was recorded so far, and copy a view to the host."""
        self._machine.run(self.plan.actions[self._done :])
        self._done = len(self.plan.actions)
        return self._machine.read(view)

    def _new_view(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> View:
        self._buffers += 1
        buffer = Buffer(self._buffers, math.prod(shape) * dtype.itemsize)
        return View(buffer, dtype, shape, row_major(shape))


class DryRecorder(Recorder):
    """Writes a plan for a device that is absent, such as CUDA on a laptop.

    Where control flow depends on data, the values come from a rehearsal: `rehearse` makes the
    same plan for a device that is present. It is called only if a value is needed.
    """

    def __init__(
        self, target: Target, rehearse: Callable[[Recorder], object], stand_in: Callable[[], Device]
    ) -> None:
        self._begin(target)
        self._rehearse, self._stand_in = rehearse, stand_in
        self._rehearsal: _Rehearsal | None = None

    def read(self, view: View) -> NDArray[Any]:
        if self._rehearsal is None:
            self._rehearsal = _Rehearsal(self._stand_in())
            self._rehearse(self._rehearsal)
        answers = self._rehearsal.answers
        if not answers or (answers[0].shape, answers[0].dtype) != (view.shape, view.dtype):
            raise DeviceError(f"this plan can be made only on a {self.target} device")
        return answers.popleft()


class _Rehearsal(Recorder):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.answers: deque[NDArray[Any]] = deque()

    def read(self, view: View) -> NDArray[Any]:
        self.answers.append(super().read(view))
        return self.answers[-1]
