"""Carry out a plan's actions on a device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.devices.base import Call, Device, Memory
from gpu.plan import Action, Allocate, Buffer, Free, Launch, Pointer, Upload, View


class Machine:
    """A device, and the memory behind each live buffer."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.memory: dict[Buffer, Memory] = {}
        self._borrowed: set[Buffer] = set()

    def run(self, actions: Sequence[Action]) -> None:
        self.device.compile(action.kernel for action in actions if isinstance(action, Launch))
        for action in actions:
            match action:
                case Allocate(buffer):
                    self.memory[buffer] = self.device.allocate(buffer.nbytes)
                case Upload(buffer, data):
                    self.memory[buffer] = self.device.upload(as_bytes(data), writable=False)
                    self._borrowed.add(buffer)
                case Launch():
                    self._own(action.written)
                    self.bind(action)()
                case Free(buffer):
                    del self.memory[buffer]

    def bind(self, launch: Launch) -> Call:
        arguments = [
            (self.memory[a.view.buffer], a.view.byte_offset) if isinstance(a, Pointer) else a
            for a in launch.arguments
        ]
        return self.device.bind(launch.kernel, arguments)

    def read(self, view: View) -> NDArray[Any]:
        """A dense copy of a view, on the host."""
        if view.size == 0:
            return np.empty(view.shape, view.dtype)
        reaches = [(size - 1) * step for size, step in zip(view.shape, view.strides, strict=True)]
        first = view.offset + sum(reach for reach in reaches if reach < 0)
        last = view.offset + sum(reach for reach in reaches if reach > 0)
        width = view.dtype.itemsize
        data = self.device.download(self.memory[view.buffer][first * width : (last + 1) * width])
        strides = [stride * width for stride in view.strides]
        return np.ndarray(
            view.shape, view.dtype, data, (view.offset - first) * width, strides
        ).copy()

    def _own(self, buffers: set[Buffer]) -> None:
        """An upload may be the caller's own array, so it is copied before it is first written."""
        for buffer in buffers & self._borrowed:
            self.memory[buffer] = self.memory[buffer].copy()
            self._borrowed.remove(buffer)


def as_bytes(data: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(data).reshape(-1).view(np.uint8)
