"""The emulation must be as strict as a GPU, or the tests that rest on it show nothing."""

import numpy as np
import pytest

from gpu.devices.base import DeviceError
from gpu.plan import Kernel, Launch, Pointer
from gpu.recorder import Recorder
from tests.gpu.emulation import assert_nvrtc_accepts, compile_with_nvrtc, emulated_device

REVERSE = """extern "C" __global__ void k(int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
  __syncthreads();
  out[64 * blockIdx.x + threadIdx.x] = tile[63 - threadIdx.x];
}"""
WARP_SUM = """extern "C" __global__ void k(int *out) {
  int sum = threadIdx.x;
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
  out[64 * blockIdx.x + threadIdx.x] = sum;
}"""
DEADLOCK = """extern "C" __global__ void k(int *out) {
  if (threadIdx.x) __syncthreads(); else __shfl_xor_sync(0xffffffff, 1, 1);
}"""
REVERSED = [*range(63, -1, -1), *range(163, 99, -1)]


def run(source, device=None):
    recorder = Recorder(device or emulated_device())
    out = recorder.allocate((128,), np.dtype(np.int32))
    recorder.launch(Launch(Kernel("k", source, 2, 64), (Pointer(out, "write"),)))
    return recorder.read(out).tolist()


def test_threads_meet_at_a_barrier():
    assert run(REVERSE) == REVERSED


def test_a_missing_barrier_shows():
    assert run(REVERSE.replace("__syncthreads();", "")) != REVERSED


def test_a_race_that_the_first_thread_wins_shows_backwards():
    race = """extern "C" __global__ void k(int *out) {
      __shared__ int posted;
      if (threadIdx.x == 0) posted = 7;
      out[64 * blockIdx.x + threadIdx.x] = posted;
    }"""
    assert run(race) == [7] * 128 != run(race, emulated_device(backwards=True))


def test_shuffles_stay_within_a_warp():
    assert run(WARP_SUM) == ([sum(range(32))] * 32 + [sum(range(32, 64))] * 32) * 2


def test_a_deadlock_is_reported():
    with pytest.raises(DeviceError, match="different barriers"):
        run(DEADLOCK)


def test_nvrtc_tells_good_text_from_bad():
    assert_nvrtc_accepts([Kernel("k", WARP_SUM)])
    with pytest.raises(AssertionError, match="undefined"):
        compile_with_nvrtc(WARP_SUM.replace("threadIdx", "thread"), "sm_80")
