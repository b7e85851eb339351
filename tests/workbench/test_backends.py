import numpy as np
import pytest

from gpu.devices.base import DeviceError
from gpu.devices.host import host_device
from ir.errors import InputError, Unsupported
from ir.parse import parse
from tests.gpu.emulation import assert_nvrtc_accepts
from tests.passes.var_mean_programs import VarMean
from tests.workbench.programs_to_run import DATA_DEPENDENT, VAR_MEAN, scaling
from workbench import backends
from workbench.effort import is_worth_compiling

X = np.arange(4, dtype=np.float32)


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    host_device.cache_clear()


@pytest.mark.parametrize("backend", ["reference", "cpu", "cuda"])
def test_each_backend_gives_the_answer_and_its_name(backend, fake_gpu):
    x = np.random.default_rng(0).normal(size=(96, 64)).astype(np.float32)
    result = backends.execute(parse(VAR_MEAN), None, [x, x], backend)
    assert (result.backend, result.names) == (backend, ["result 0", "result 1"])
    np.testing.assert_allclose(result.outputs, [x.var(0), x.mean(0)], atol=1e-5)


def test_framework_ops_are_lowered_for_kernels():
    text = """func.func @f(%x: tensor<2xui8>) -> tensor<2xui8> {
      %y = stablehlo.add %x, %x : tensor<2xui8>
      return %y : tensor<2xui8>
    }"""
    (y,) = backends.execute(parse(text), "f", [np.array([100, 200], np.uint8)], "cpu").outputs
    assert y.tolist() == [200, 144]
    snapshot = parse(text)
    launches = backends.kernel_source(snapshot, "f", [y]).launches
    assert "stablehlo.add" in [snapshot.ops[launch.op_id].name for launch in launches]


def test_auto_takes_a_gpu(fake_gpu):
    assert backends.execute(parse(scaling()), None, [X]).backend == "cuda"
    assert backends.resolve("auto", timing=True) == "cuda"


def test_auto_compiles_only_for_timings_and_large_work(no_gpu):
    assert backends.execute(parse(scaling()), None, [X]).backend == "reference"
    assert backends.resolve("auto", timing=True) == "cpu"
    large = parse(str(VarMean((1 << 20, 512), (0,))))
    assert is_worth_compiling(backends.choose_function(large, None), [])


def test_a_missing_backend_is_an_error_if_named(no_gpu, no_compiler):
    with pytest.raises(InputError, match="cuda backend is not available: CuPy is not installed"):
        backends.execute(parse(scaling()), None, [X], "cuda")
    with pytest.raises(InputError, match="cpu backend is not available: no C compiler"):
        backends.execute(parse(scaling()), None, [X], "cpu")
    assert backends.execute(parse(scaling()), None, [X]).backend == "reference"


def test_cupy_without_a_gpu(fake_gpu):
    fake_gpu.cuda.is_available = lambda: False
    assert backends.why_missing("cuda") == "CuPy finds no GPU"


def test_a_failing_device_leaves_the_program_unchecked(monkeypatch):
    def refuse(nbytes):
        raise DeviceError("out of memory")

    monkeypatch.setattr(host_device(), "allocate", refuse)
    with pytest.raises(Unsupported, match="the cpu backend failed: out of memory"):
        backends.execute(parse(scaling()), None, [X], "cpu")


def test_cuda_text_needs_neither_gpu_nor_compiler(no_gpu, no_compiler):
    plan = backends.kernel_source(parse(scaling()), None, [X], "cuda")
    assert plan.launches[0].label.startswith("%y (arith.mulf")
    assert_nvrtc_accepts(plan.kernels)


def test_cuda_text_for_a_shape_that_depends_on_data(no_gpu):
    inputs = [np.ones(8, np.float32), np.array([3])]
    plan = backends.kernel_source(parse(DATA_DEPENDENT), None, inputs, "cuda")
    assert plan.outputs[0].shape == (6,)
