"""Give each memory a buffer when it is first needed, and free that when nothing holds it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from gpu.codegen.cuda import CudaPrinter
from gpu.codegen.host import HostPrinter
from gpu.codegen.simplify import simplify
from gpu.codegen.splitting import split_reduction
from gpu.codegen.statements import Memory, Statement
from gpu.lower.tensors import Tensor, dense_strides
from gpu.lower.values import Datum
from gpu.plan import Buffer, Launch, Pointer, View
from gpu.recorder import Recorder
from ir.model import Op
from ir.types import Array, dtype_of


@dataclass(eq=False)
class HostData(Memory):
    """Memory that starts as a copy of `data`: input number `input`, or a constant."""

    data: Array
    input: int | None = None
    is_changed: bool = False


def from_host(data: Array, element: str, input: int | None = None) -> Tensor:
    """A constant whose elements are all one takes the space of one."""
    if input is None and data.size > 1 and not any(data.strides):
        return from_host(np.array(data.flat[0], data.dtype), element).repeated(data.shape)
    return Tensor(HostData(element, data.size, data, input), data.shape, dense_strides(data.shape))


def unchanged_data(tensor: Tensor) -> Array | None:
    """The contents of a tensor, if the host has them without asking the device."""
    memory = tensor.memory
    if not isinstance(memory, HostData) or memory.is_changed:
        return None
    flat = np.ascontiguousarray(memory.data).reshape(-1)[cast(int, tensor.offset) :]
    strides = [stride * flat.itemsize for stride in concrete(tensor.strides)]
    bits = flat.view(f"V{flat.itemsize}")
    seen = np.lib.stride_tricks.as_strided(bits, concrete(tensor.shape), strides)
    return np.array(seen).view(flat.dtype)


def concrete(numbers: Sequence[object]) -> tuple[int, ...]:
    """Outside kernels, every index is a plain int."""
    return cast(tuple[int, ...], tuple(numbers))


class Buffers:
    """Nothing is recorded before a launch needs it, so a kernel can be tried and dropped."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._buffers: dict[Memory, Buffer] = {}
        self._holders: Counter[Memory] = Counter()
        self._perhaps_unused: dict[Memory, None] = {}

    def hold(self, datum: Datum) -> None:
        if isinstance(datum, Tensor):
            self._holders[datum.memory] += 1

    def release(self, datum: Datum) -> None:
        if isinstance(datum, Tensor):
            self._holders[datum.memory] -= 1
            self._perhaps_unused[datum.memory] = None

    def collect(self) -> None:
        """Free what nothing holds. Called between ops, when every needed value is bound."""
        for memory in self._perhaps_unused:
            if self._holders[memory] <= 0:
                self._holders.pop(memory, None)
                if memory in self._buffers:
                    self.recorder.free(self._buffers.pop(memory))
        self._perhaps_unused = {}

    def view(self, tensor: Tensor, *, for_writing: bool = False) -> View:
        memory = tensor.memory
        dtype = dtype_of(memory.element)
        if isinstance(memory, HostData):
            memory.is_changed |= for_writing
        if memory not in self._buffers:
            if isinstance(memory, HostData):
                self._buffers[memory] = self.recorder.upload(memory.data, memory.input).buffer
            else:
                self._buffers[memory] = self.recorder.allocate([memory.size], dtype).buffer
            self._perhaps_unused[memory] = None
        shape, strides = concrete(tensor.shape), concrete(tensor.strides)
        return View(self._buffers[memory], dtype, shape, strides, cast(int, tensor.offset))

    def read(self, tensor: Tensor) -> Array:
        data = unchanged_data(tensor)
        return self.recorder.read(self.view(tensor)) if data is None else data

    def launch(self, parts: Sequence[list[Statement]], name: str, op: Op) -> None:
        for part in parts:
            simplify(part)
        if len(parts) == 1 and (bulk := split_reduction(parts[0])):
            self._launch([bulk], name, op)
            name += "_finish"
        self._launch(parts, name, op)

    def _launch(self, parts: Sequence[list[Statement]], name: str, op: Op) -> None:
        printer = (HostPrinter if self.recorder.target == "cpu" else CudaPrinter)(parts)
        if all(parameter.use == "read" for parameter in printer.parameters):
            return
        kernel = printer.kernel(name)
        pointers = []
        for parameter in printer.parameters:
            touched = Tensor(parameter.memory, (parameter.elements,), (1,), parameter.base)
            view = self.view(touched, for_writing=parameter.use != "read")
            pointers.append(Pointer(view, parameter.use))
        self.recorder.launch(Launch(kernel, tuple(pointers), op.label, op.id))
