from pathlib import Path

import numpy as np
import pytest

from gpu.replay import Measurement
from gpu.timings import StepTiming
from ir.inputs.cases import first_case
from tests.workbench.tui import programs
from tests.workbench.tui.driver import driving
from workbench.backends import choose_function, kernel_source
from workbench.tui.app import WorkbenchApp
from workbench.tui.request import Request
from workbench.tui.session import Session


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """An empty current folder but for `input.mlir` and the passes in `mine.py`."""
    monkeypatch.chdir(tmp_path)
    for name in ("COLORFGBG", "VISUAL", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    Path("input.mlir").write_text(programs.SQUARES)
    Path("mine.py").write_text(programs.PASSES)
    return tmp_path


@pytest.fixture
def opened(desk):
    """`async with opened(pipeline) as user`, on `input.mlir`, which holds `text` if given."""

    def open(pipeline="mine.py:double", text=None, size=(80, 24), **options):
        if text is not None:
            Path("input.mlir").write_text(text)
        return driving(WorkbenchApp(Request("input.mlir", pipeline, **options)), size)

    return open


@pytest.fixture
def frozen_timings(monkeypatch):
    """Each launch of step i takes `times[i]` ms, give or take a tenth, on a 1 MB/s device."""
    times = {0: 2.0, 1: 1.0}

    def time(session, wanted, progress):
        session.device, session.bandwidth = "a test bench", 0.001
        for step in session.trace:
            function = choose_function(step.after, None)
            plan = kernel_source(step.after, None, first_case(function).arrays(), "cpu")
            runs = np.linspace(0.8, 1.2, 5) * times.get(step.index, 1.0)
            samples = np.outer(runs, np.ones(len(plan.launches)))
            session.timings[step.index] = StepTiming(
                step.index, step.name, "cpu", plan, Measurement(samples)
            )

    monkeypatch.setattr(Session, "time", time)
    return times
