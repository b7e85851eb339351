"""The few names of CuPy that we use, with CuPy's signatures, backed by the emulation.

It is strict where CuPy is: device arrays are no NumPy arrays, options are a tuple, and the text
really goes through NVRTC.
"""

import time
from types import ModuleType, SimpleNamespace

import numpy as np

from gpu.plan import Kernel
from tests.gpu.emulation import compile_with_nvrtc, emulated_device


class DeviceArray:
    def __init__(self, bytes):
        self._bytes = bytes
        self.size = bytes.size
        self.data = SimpleNamespace(ptr=bytes.ctypes.data)

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __getitem__(self, where):
        return DeviceArray(self._bytes[where])

    def __setitem__(self, where, other):
        self._bytes[where] = other._bytes

    def fill(self, value):
        self._bytes.fill(value)

    def copy(self):
        return asarray(self._bytes)

    def get(self):
        return self._bytes.copy()


def empty(shape, dtype):
    assert dtype == np.uint8
    return DeviceArray(emulated_device().allocate(shape))


def asarray(array):
    return DeviceArray(emulated_device().upload(array, writable=True))


def compile_using_nvrtc(source, options=()):
    assert isinstance(options, tuple)
    compile_with_nvrtc(source, "sm_90", options)
    return source.encode(), None


class Module:
    def load(self, cubin):
        self._text = cubin.decode()

    def get_function(self, name):
        def function(grid, block, args):
            assert all(isinstance(part, tuple) for part in (grid, block, args))
            assert all(isinstance(word, np.generic) and word.itemsize == 8 for word in args)
            kernel = Kernel(name, self._text, *grid, *block)
            emulated_device().compile([kernel])
            emulated_device().bind(kernel, list(map(int, args)))()

        return function


class Event:
    def record(self):
        self.moment = time.perf_counter()

    def synchronize(self):
        assert self.moment


def make_module():
    cupy = ModuleType("cupy")
    cupy.empty, cupy.asarray = empty, asarray
    gpu = SimpleNamespace(id=0, compute_capability="90", attributes={"L2CacheSize": 4096})
    cupy.cuda = SimpleNamespace(
        is_available=lambda: True,
        Device=lambda: gpu,
        Module=Module,
        Event=Event,
        get_elapsed_time=lambda start, end: (end.moment - start.moment) * 1e3,
        runtime=SimpleNamespace(getDeviceProperties=lambda id: {"name": b"Emulated GPU"}),
        nvrtc=SimpleNamespace(getVersion=lambda: (0, 0)),
        compiler=SimpleNamespace(compile_using_nvrtc=compile_using_nvrtc),
    )
    return cupy
