"""A device that runs CUDA text on the host (see emulation.h), and NVRTC to compile it for real."""

import ctypes
import dataclasses
import importlib.util
import shutil
import threading
from functools import cache
from pathlib import Path

import pytest

from gpu.devices.base import DeviceError, holding
from gpu.devices.compiler import Compiler
from gpu.devices.cuda import NVRTC_OPTIONS
from gpu.devices.host import HostDevice, unpacked_arguments

HEADER = Path(__file__).with_name("emulation.h").read_text()
FLAGS = ("-O1", "-w", "-ffp-contract=off", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE")
# On a GPU a misaligned load is an error and signed overflow is undefined, so both trap here.
TRAPS = ("-fsanitize=alignment,signed-integer-overflow", "-fsanitize-undefined-trap-on-error")
ARCHITECTURES = ("sm_80", "sm_90")


class EmulatedDevice(HostDevice):
    target = "cuda"
    _one_at_a_time = threading.Lock()

    def compile(self, kernels):
        super().compile(map(_with_header, kernels))

    def allocate(self, nbytes):
        memory = super().allocate(nbytes)
        memory[:] = 0x7F  # Fresh memory is not zero.
        return memory

    def entry_point(self, kernel, symbol):
        call = f"{kernel.name}({', '.join(unpacked_arguments(kernel))})"
        return f"""extern "C" int {symbol}(long long *words, unsigned grid, unsigned block) {{
            return run_grid([](long long *words) {{ {call}; }}, words, grid, block);
        }}"""

    def bind(self, kernel, arguments):
        assert 0 < kernel.block <= 1024 and 0 < kernel.grid < 2**31
        entry = self._entries[_with_header(kernel)]
        words = [a[0].ctypes.data + a[1] if isinstance(a, tuple) else a for a in arguments]
        packed = (ctypes.c_longlong * len(words))(*words)

        def launch():
            with self._one_at_a_time:
                if entry(packed, kernel.grid, kernel.block):
                    raise DeviceError(f"the threads of {kernel.name} wait at different barriers")

        return holding(arguments, launch)


def _with_header(kernel):
    return dataclasses.replace(kernel, helpers=(HEADER, *kernel.helpers))


@cache
def emulated_device(backwards=False):
    if not shutil.which("c++"):
        pytest.skip("emulating CUDA needs a C++ compiler")
    order = ("-DBACKWARDS",) if backwards else ()
    device = EmulatedDevice(Compiler(("c++",), FLAGS + TRAPS + order, "c++"))
    device.description = "CUDA emulated on the host"
    device.cache_bytes = 1 << 12
    return device


@cache
def _nvrtc():
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package else []
    found = [path for folder in folders for path in Path(folder).glob("*/lib/libnvrtc.so*")]
    if not found:
        pytest.skip("nvidia-cuda-nvrtc is not installed")
    for builtins in found[0].parent.glob("libnvrtc-builtins.so*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(found[0]))


def compile_with_nvrtc(text, architecture, options=NVRTC_OPTIONS):
    """Compile to machine code, as CuPy would, and return the PTX."""
    nvrtc, program = _nvrtc(), ctypes.c_void_p()
    assert not nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), text.encode(), b"k.cu", 0, None, None
    )

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.value.decode()

    words = [option.encode() for option in (f"-arch={architecture}", *options)]
    try:
        failed = nvrtc.nvrtcCompileProgram(
            program, len(words), (ctypes.c_char_p * len(words))(*words)
        )
        assert not failed, f"{fetch('ProgramLog')}\n{text}"
        return fetch("PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def assert_nvrtc_accepts(kernels):
    for kernel in kernels:
        for architecture in ARCHITECTURES:
            assert f".entry {kernel.name}(" in compile_with_nvrtc(kernel.text, architecture)
