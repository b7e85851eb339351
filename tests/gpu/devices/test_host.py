import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpu.devices.base import DeviceError
from gpu.devices.cache import cache_folder, kept
from gpu.devices.compiler import Compiler, system_compiler
from gpu.devices.host import HostDevice, host_device
from gpu.plan import Kernel, Launch, Pointer
from gpu.recorder import Recorder


def adding(constant):
    source = (
        f"static void add(int *x, long long n, long long task) {{ x[task] += n + {constant}; }}"
    )
    return Kernel("add", source, grid=1000)


def run(device, *kernels, start=None):
    recorder = Recorder(device)
    x = recorder.upload(np.arange(1000, dtype=np.int32) if start is None else start)
    for kernel in kernels:
        recorder.launch(Launch(kernel, (Pointer(x, "update"), -1)))
    return set(recorder.read(x) - np.arange(1000))


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """An empty cache, and a list of the kernel files compiled since."""
    run(host_device(), adding(0))
    monkeypatch.setenv("IRWB_CACHE_DIR", str(tmp_path))
    sources, build = [], Compiler.build

    def spy(self, source, symbols):
        sources.extend([source] * ("run_tasks" not in source))
        return build(self, source, symbols)

    monkeypatch.setattr(Compiler, "build", spy)
    return sources


def test_every_task_runs_once_and_the_input_is_left_alone():
    start = np.arange(1000, dtype=np.int32)
    assert run(host_device(), adding(3), adding(11), adding(3), start=start) == {14}
    assert start.tolist() == list(range(1000))


def test_threads_may_launch_at_once():
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: run(host_device(), *[adding(3)] * 50), range(8))
    assert list(results) == [{100}] * 8


def _run_in_child(_):
    return run(host_device(), adding(3))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_launch():
    run(host_device(), adding(3))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(_run_in_child, [0]).get(60) == [{2}]


def test_a_batch_is_compiled_together_and_kept_kernel_by_kernel(builds):
    device = HostDevice(system_compiler())
    device.threads = 1
    run(device, *map(adding, range(5)))
    assert run(HostDevice(system_compiler()), adding(4), adding(2)) == {4}
    assert len(builds) == 1
    assert not list(cache_folder().glob("irwb_build_*"))


def test_other_flags_are_another_entry(builds):
    compiler = system_compiler()
    run(HostDevice(compiler), adding(1))
    run(HostDevice(Compiler(compiler.command, ("-O0",))), adding(1))
    assert len(builds) == 2


def test_a_damaged_entry_is_built_again(builds):
    device, kernel = HostDevice(system_compiler()), adding(8)
    symbol = device.compiler.symbol_for(kernel.text + device.entry_point(kernel, "entry"))
    (cache_folder() / f"{symbol}.so").write_text("half a file")
    assert run(device, kernel) == {7}


def test_kept_bytes_are_checked(builds):
    assert kept(["key"], lambda: b"first\n") == b"first\n"
    assert kept(["key"], lambda: b"second") == b"first\n"
    (entry,) = cache_folder().glob("*.bin")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert kept(["key"], lambda: b"third") == b"third"


def test_a_cache_that_cannot_be_made_is_no_obstacle(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("IRWB_CACHE_DIR", str(tmp_path / "file"))
    assert run(HostDevice(system_compiler()), adding(6)) == {5}


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc -O2")
    with pytest.raises(DeviceError, match="CC names 'no-such-cc'"):
        system_compiler()
    monkeypatch.setenv("CC", "'cc")
    with pytest.raises(DeviceError, match="cannot read CC"):
        system_compiler()
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(DeviceError, match="install gcc or clang"):
        system_compiler()


def test_a_compile_error_carries_the_compilers_words():
    with pytest.raises(DeviceError, match="nowhere"):
        run(host_device(), adding("nowhere"))
