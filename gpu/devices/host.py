"""The host as a device: kernels are C functions, and their tasks are spread over the cores."""

import ctypes
import re
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.devices.base import Call, Device, DeviceError, Memory, holding
from gpu.devices.compiler import Compiler, system_compiler
from gpu.devices.hardware import cores, processor
from gpu.plan import BUFFER_ALIGNMENT, Kernel, Target

_CACHE_LINE = 64


class HostDevice(Device):
    target: Target = "cpu"

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.threads = cores()
        self.description = f"{processor().name}, {self.threads} threads"
        self.cache_bytes = processor().cache_bytes
        self._entries: dict[Kernel, Any] = {}

    def compile(self, kernels: Iterable[Kernel]) -> None:
        missing: dict[str, list[Kernel]] = {}
        for kernel in dict.fromkeys(k for k in kernels if k not in self._entries):
            symbol = self.compiler.symbol_for(kernel.text + self.entry_point(kernel, "entry"))
            if entry := self.compiler.load(symbol):
                self._entries[kernel] = entry
            else:
                missing.setdefault(symbol, []).append(kernel)
        if missing:
            items = list(missing.items())
            batches = [dict(items[first :: self.threads]) for first in range(self.threads)]
            with ThreadPoolExecutor(self.threads) as pool:
                list(pool.map(self._build, filter(None, batches)))

    def allocate(self, nbytes: int) -> Memory:
        try:
            padded = np.empty(nbytes + _CACHE_LINE, np.uint8)
        except (MemoryError, ValueError):
            raise DeviceError(f"out of memory for a buffer of {nbytes:,} bytes") from None
        return padded[-padded.ctypes.data % _CACHE_LINE :][:nbytes]

    def upload(self, data: NDArray[np.uint8], *, writable: bool) -> Memory:
        if not writable and data.ctypes.data % BUFFER_ALIGNMENT == 0:
            return data
        memory = self.allocate(data.size)
        memory[:] = data
        return memory

    def download(self, memory: Memory) -> NDArray[np.uint8]:
        return np.asarray(memory)

    def bind(self, kernel: Kernel, arguments: Sequence[tuple[Memory, int] | int]) -> Call:
        words = [a[0].ctypes.data + a[1] if isinstance(a, tuple) else a for a in arguments]
        packed = (ctypes.c_longlong * len(words))(*words)
        entry, tasks = self._entries[kernel], ctypes.c_longlong(kernel.grid)
        run_tasks = self._run_tasks
        return holding(arguments, lambda: run_tasks(entry, packed, tasks, self.threads))

    def time(self, calls: Sequence[Call]) -> list[float]:
        moments = [time.perf_counter()]
        for call in calls:
            call()
            moments.append(time.perf_counter())
        return [float(seconds) * 1e3 for seconds in np.diff(moments)]

    def entry_point(self, kernel: Kernel, symbol: str) -> str:
        """A function with the one signature that the thread pool calls."""
        arguments = [*unpacked_arguments(kernel)[:-1], "task"]
        call = f"{kernel.name}({', '.join(arguments)})"
        return f"void {symbol}(long long *words, long long task) {{ {call}; }}"

    @cached_property
    def _run_tasks(self) -> Any:
        return system_compiler().function(
            Path(__file__).with_name("pool.c").read_text(), "run_tasks"
        )

    def _build(self, batch: dict[str, list[Kernel]]) -> None:
        """One file for the whole batch, since starting the compiler is most of a small compile."""
        kernels = {symbol: alike[0] for symbol, alike in batch.items()}
        parts = list(dict.fromkeys(helper for k in kernels.values() for helper in k.helpers))
        for symbol, kernel in kernels.items():
            parts += [f"#define {kernel.name} {symbol}_kernel", kernel.source]
            parts += [self.entry_point(kernel, symbol), f"#undef {kernel.name}"]
        entries = self.compiler.build("\n".join(parts), list(batch))
        for alike, entry in zip(batch.values(), entries, strict=True):
            self._entries.update(dict.fromkeys(alike, entry))


def unpacked_arguments(kernel: Kernel) -> list[str]:
    """For each of a kernel's parameters, the C expression that takes it from `words`."""
    signature = re.search(rf"\b{kernel.name}\s*\(([^)]*)\)\s*\{{", kernel.source)
    if signature is None:
        raise DeviceError(f"the kernel's source defines no function {kernel.name}")
    parameters = [text.strip() for text in signature[1].split(",") if text.strip()]
    types = [text[: text.rindex("*") + 1] if "*" in text else "long long" for text in parameters]
    return [f"({type})words[{position}]" for position, type in enumerate(types)]


@cache
def host_device() -> HostDevice:
    """The host; a `DeviceError` if it has no working C compiler."""
    compiler = system_compiler()
    if not compiler.version:
        raise DeviceError(f"no C compiler: {compiler.command[0]} reports no version")
    return HostDevice(compiler)
