"""A GPU as a device, through CuPy."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.devices.base import Call, Device, DeviceError, Memory, holding
from gpu.plan import Kernel, Target

NVRTC_OPTIONS = ("--std=c++17", "--fmad=false")
"""A multiply and an add stay two roundings, as in the IR, unless a kernel calls `fma` itself."""

CodeCache = Callable[[Sequence[str], Callable[[], bytes]], bytes]
"""Takes all that determines some machine code, and a way to build it if it is not kept."""

_HOLD = Kernel(
    "hold",
    """extern "C" __global__ void hold(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}
""",
)
_CYCLES_TO_QUEUE_A_LAUNCH = 60_000
_QUEUE_LENGTH = 1024


class CudaDevice(Device):
    target: Target = "cuda"

    def __init__(self, code_cache: CodeCache = lambda key, build: build()) -> None:
        self._cupy = _import_cupy()
        self._code_cache = code_cache
        self._functions: dict[Kernel, Any] = {}
        cuda = self._cupy.cuda
        with _reported("cannot use the GPU"):
            gpu = cuda.Device()
            name = cuda.runtime.getDeviceProperties(gpu.id)["name"].decode()
            self.description = f"{name}, sm_{gpu.compute_capability}"
            self.cache_bytes = gpu.attributes["L2CacheSize"]
            self._compiler = f"NVRTC {cuda.nvrtc.getVersion()}"

    def compile(self, kernels: Iterable[Kernel]) -> None:
        for kernel in kernels:
            if kernel not in self._functions:
                with _reported(f"cannot compile the kernel {kernel.name}"):
                    self._functions[kernel] = self._load(kernel)

    def allocate(self, nbytes: int) -> Memory:
        with _reported(f"cannot allocate {nbytes:,} bytes on the GPU"):
            return self._cupy.empty(nbytes, np.uint8)

    def upload(self, data: NDArray[np.uint8], *, writable: bool) -> Memory:
        with _reported(f"cannot copy {data.size:,} bytes to the GPU"):
            return self._cupy.asarray(data)

    def download(self, memory: Memory) -> NDArray[np.uint8]:
        with _reported("a kernel failed on the GPU"):
            return np.asarray(memory.get())

    def bind(self, kernel: Kernel, arguments: Sequence[tuple[Memory, int] | int]) -> Call:
        # Pointers go as plain addresses: eight bytes, just as the kernel reads them.
        words = tuple(
            np.uint64(a[0].data.ptr + a[1]) if isinstance(a, tuple) else np.int64(a)
            for a in arguments
        )
        function = self._functions[kernel]

        def launch() -> None:
            with _reported(f"cannot launch the kernel {kernel.name}"):
                function((kernel.grid,), (kernel.block,), words)

        return holding(arguments, launch)

    def time(self, calls: Sequence[Call]) -> list[float]:
        """The GPU is held while the launches are queued, so Python's own time is not counted."""
        cuda = self._cupy.cuda
        self.compile([_HOLD])
        with _reported("a kernel failed on the GPU"):
            events = [cuda.Event() for _ in range(len(calls) + 1)]
            self.bind(_HOLD, [_CYCLES_TO_QUEUE_A_LAUNCH * min(len(events), _QUEUE_LENGTH)])()
            events[0].record()
            for call, event in zip(calls, events[1:], strict=True):
                call()
                event.record()
            events[-1].synchronize()
            return [cuda.get_elapsed_time(start, end) for start, end in pairwise(events)]

    def _load(self, kernel: Kernel) -> Any:
        """Not `cupy.RawKernel`: it adds `-ftz=true`, which turns subnormal numbers into zero."""
        cuda = self._cupy.cuda

        def build() -> bytes:
            code, _ = cuda.compiler.compile_using_nvrtc(kernel.text, NVRTC_OPTIONS)
            return bytes(code)

        key = (kernel.text, *NVRTC_OPTIONS, self._compiler, self.description)
        module = cuda.Module()
        module.load(self._code_cache(key, build))
        return module.get_function(kernel.name)


def _import_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        if error.name == "cupy":
            raise DeviceError("CuPy is not installed (cupy-cuda12x or cupy-cuda13x)") from None
        raise DeviceError(f"CuPy does not import: {error.__cause__ or error}") from None
    with _reported("cannot use the GPU"):
        if cupy.cuda.is_available():
            return cupy
    raise DeviceError("CuPy finds no GPU")


@contextlib.contextmanager
def _reported(what: str) -> Iterator[None]:
    """CuPy's errors share no base class but `Exception`."""
    try:
        yield
    except DeviceError:
        raise
    except Exception as error:
        raise DeviceError(f"{what}: {error}") from error
