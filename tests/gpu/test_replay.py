"""Plans, their accounts, and their replay for timing."""

import numpy as np
import pytest

from gpu.devices.base import DeviceError
from gpu.devices.host import host_device
from gpu.memory_system import cache_evictor
from gpu.plan import Buffer, Kernel, Launch, Pointer, View
from gpu.recorder import DryRecorder, Recorder
from gpu.replay import FEWEST_REPEATS, Measurement, Replay, measure
from gpu.timings import StepTiming

F32 = np.dtype(np.float32)
DOUBLE = Kernel(
    "twice", "static void twice(float *x, float *y, long long n) { y[n] = 2 * x[n]; }", 4
)


def double(recorder, x, y=None):
    y = y or recorder.allocate((4,), F32)
    recorder.launch(Launch(DOUBLE, (Pointer(x), Pointer(y, "write"))))
    return y


def chain(start, in_place=False):
    """x -> 2x -> 4x -> 8x, each temporary freed after its use."""
    recorder = Recorder(host_device())
    x = recorder.upload(start, input=0)
    for step in range(3):
        previous, x = x, double(recorder, x, x if in_place else None)
        if step and not in_place:
            recorder.free(previous.buffer)
    recorder.plan.outputs = [x]
    return recorder.plan


@pytest.mark.parametrize(
    ("shape", "strides", "elements"),
    [((4, 5), (5, 1), 20), ((4, 5), (0, 1), 5), ((4, 3), (1, 1), 6), ((4,), (-3,), 4), ((0, 5), (5, 1), 0), ((), (), 1)],
)  # fmt: skip
def test_a_footprint_counts_each_element_once(shape, strides, elements):
    assert View(Buffer(1, 400), F32, shape, strides).footprint == 4 * elements


def test_bytes_moved_and_peak():
    plan = chain(np.ones(4, F32))
    assert (plan.bytes_moved, plan.peak_bytes) == (3 * 32, 3 * 16)


def test_a_reversed_view_is_read():
    recorder = Recorder(host_device())
    buffer = recorder.upload(np.arange(12, dtype=F32)).buffer
    assert recorder.read(View(buffer, F32, (2, 2), (-4, 2), 9)).tolist() == [[9, 11], [5, 7]]


def test_every_repeat_starts_from_the_same_state():
    start, uploads = np.arange(4, dtype=F32), {}
    replays = [Replay(chain(start, flag), host_device(), uploads) for flag in (True, False)]
    measurements = measure(replays)
    assert [replay.outputs()[0].tolist() for replay in replays] == [[0, 8, 16, 24]] * 2
    assert start.tolist() == [0, 1, 2, 3]
    assert len(uploads) == 1
    assert all(m.repeats >= FEWEST_REPEATS and len(m.launches) == 3 for m in measurements)


def test_the_caches_are_emptied_before_each_run_and_outside_its_time(monkeypatch):
    device, events = host_device(), []
    replay, evict = Replay(chain(np.ones(4, F32)), device), cache_evictor(device)
    assert evict.memory[0][0].size >= min(2 * device.cache_bytes, 1 << 30) - (1 << 14)
    monkeypatch.setattr("gpu.replay.cache_evictor", lambda _: lambda: events.append("evict"))
    monkeypatch.setattr(device, "time", lambda calls: events.append("time") or [1.0] * len(calls))
    (measurement,) = measure([replay])
    assert events == ["evict", "time"] * (len(events) // 2)
    assert len(events) // 2 > measurement.repeats


def timing(*totals):
    return StepTiming(0, "", "cpu", measurement=Measurement(np.array(totals)[:, None]))


def test_an_outlier_moves_neither_median_nor_spread():
    found = timing(9.0, 10.0, 11.0, 12.0, 500.0)
    assert (found.median_ms, found.spread_ms) == (11, 2)
    assert found.is_within_noise_of(timing(10.0, 10.0, 10.0))
    assert not found.is_within_noise_of(timing(8.0, 8.0, 8.0))


def test_a_dry_plan_takes_values_from_a_rehearsal_only_when_it_needs_them():
    def record(recorder):
        return recorder.read(double(recorder, recorder.upload(np.ones(4, F32)))).tolist()

    dry = DryRecorder("cuda", record, host_device)
    assert record(dry) == [2] * 4
    with pytest.raises(DeviceError, match="only on a cuda device"):
        record(dry)
    idle = DryRecorder("cuda", pytest.fail, pytest.fail)
    double(idle, idle.upload(np.ones(4, F32)))
    assert len(idle.plan.launches) == 1
