"""The parts that need no screen."""

import queue
import threading

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from rich.color import ColorSystem
from rich.style import Style

from ir.errors import InputError
from workbench.tui import charts, tensors
from workbench.tui.colours import DARK, LIGHT, style_of
from workbench.tui.highlight import highlight
from workbench.tui.jobs import Cancelled, Jobs
from workbench.tui.text import fit, mark, plain, width_of, wrap

texts = st.text("ab %[]世é", max_size=30)
lines = st.lists(st.tuples(texts, st.sampled_from(["", "bold"])), max_size=5)
floats = arrays.arrays(
    np.float64, arrays.array_shapes(min_dims=0, min_side=0), elements=st.floats()
)


@given(lines, st.integers(0, 40))
def test_a_fitted_line_is_exactly_as_wide_as_asked(line, width):
    assert width_of(fit(line, width)) == width


@given(lines, st.integers(3, 40), st.integers(0, 20))
def test_wrapping_loses_only_spaces_and_stays_within_the_width(line, width, indent):
    wrapped = wrap(line, width, indent)
    assert "".join(map(plain, wrapped)).replace(" ", "") == plain(line).replace(" ", "")
    assert max(map(width_of, wrapped)) <= width


@given(st.text(st.characters(exclude_characters="\n"), max_size=40), st.sampled_from(["mlir", "c"]))
def test_highlighting_and_marking_keep_the_text(text, language):
    assert plain(mark(highlight(text, language), [(1, 3), (5, 9)], "found")) == text


@pytest.mark.parametrize("theme", [DARK, LIGHT])
def test_the_tints_of_a_diff_stay_apart_in_256_colours(theme):
    roles = ["", "cursor", "added-line", "added-token", "removed-line", "removed-token"]
    base = Style(bgcolor=theme.background)
    tints = [style_of(role, theme.dark, base).bgcolor for role in [*roles, "moved-line"]]
    rounded = [tint.downgrade(ColorSystem.EIGHT_BIT).get_truecolor() for tint in tints]
    assert len(set(rounded)) == len(rounded)
    assert all(tint.green > tint.red for tint in rounded[2:4])
    assert all(tint.red > tint.blue for tint in rounded[4:6])


@given(floats)
def test_any_array_can_be_summarised_and_drawn(array):
    found = tensors.statistics(array)
    assert sum(found.histogram) + found.nans + found.infinities == array.size
    assert not found.histogram or np.isfinite([found.mean, found.deviation]).all()
    drawn = [*charts.histogram(found, 78), *charts.table(tensors.window(array), 78)]
    if array.size:
        drawn += charts.heat_map(tensors.error_map(array, np.zeros_like(array)), array.size)
    assert drawn


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.int8, np.bool_, np.complex64])
def test_statistics_agree_with_numpy_across_chunks(dtype, monkeypatch):
    monkeypatch.setattr(tensors, "_CHUNK", 7)
    array = np.random.default_rng(0).integers(0, 50, (6, 9)).astype(dtype).T
    found, wide = tensors.statistics(array), np.abs(array).astype(np.float64)
    expected = wide.min(), wide.max(), wide.mean(), wide.std()
    assert (found.least, found.most, found.mean, found.deviation) == pytest.approx(expected)


def test_one_wrong_element_lights_one_cell_of_the_error_map(monkeypatch):
    monkeypatch.setattr(tensors, "_CHUNK", 1000)
    expected = np.zeros((4, 20, 128, 1))
    actual = expected.copy()
    actual[3, 19, 64, 0] = 0.5
    found = tensors.error_map(actual, expected)
    assert (found.different, found.worst, found.worst_index) == (1, 0.5, (3, 19, 64, 0))
    assert np.argwhere(found.cells).tolist() == [[7, 32]]


@pytest.mark.parametrize(
    "spelling", ["0", "0, 0, 9", ":, :, :", "0, 0, ::0", "0, 0, x", "0,0,1:2:3:4"]
)
def test_a_bad_slice_is_refused(spelling):
    with pytest.raises(InputError):
        tensors.window(np.zeros((2, 3, 4)), spelling)


@pytest.fixture
def jobs():
    """Jobs whose callbacks run when `finish` is called. Errors gather in `errors`."""
    posted, errors = queue.Queue(), []
    jobs = Jobs(posted.put, errors.append)

    def finish():
        while jobs.running:
            posted.get(timeout=60)()

    jobs.finish, jobs.errors = finish, errors
    return jobs


def test_only_the_newest_job_of_a_group_reports(jobs):
    gate, results = threading.Event(), []
    jobs.start("group", "", lambda job: gate.wait() and "old", results.append)
    jobs.start("group", "", lambda job: "new", results.append)
    jobs.start("other", "", lambda job: 1 / 0, results.append)
    gate.set()
    jobs.finish()
    assert results == ["new"] and "ZeroDivisionError" in str(jobs.errors[0])


def test_cancelling_stops_a_job_that_never_looks_up(jobs):
    started, stopped = threading.Event(), threading.Event()

    def spin(job):
        try:
            started.set()
            while True:
                sum(range(100))
        finally:
            stopped.set()

    jobs.start("group", "spinning", spin)
    assert started.wait(60)
    jobs.cancel()
    assert stopped.wait(60) and isinstance(jobs.errors[0], Cancelled)


def test_a_spared_job_still_reports(jobs):
    gate, results = threading.Event(), []
    for group in ("save a.mlir", "scene"):
        jobs.start(group, "", lambda job: gate.wait() and job.group, results.append)
    jobs.abandon(sparing=("save",))
    gate.set()
    jobs.finish()
    assert results == ["save a.mlir"]
