import atexit
import gc
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("IRWB_TEST_EXAMPLES", "25")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    """Tests leave the user's cache of compiled kernels alone."""
    os.environ.setdefault("IRWB_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session", autouse=True)
def garbage_is_collected_at_exit():
    """Commands freeze it to exit sooner, which IREE's runtime would report as leaks."""
    yield
    atexit.unregister(gc.freeze)
    gc.unfreeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of other projects' test files, which is not part of this repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture
def irwb():
    """Run the command in process; the result has `exit_code`, `stdout` and `stderr`."""
    from workbench.cli import main

    def run(*arguments, stdin=None):
        return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)

    return run


@pytest.fixture
def fake_gpu(monkeypatch):
    """A `cupy` whose GPU is emulated on the host, so that the `cuda` backend is present."""
    from tests.gpu.fake_cupy import make_module
    from workbench import backends

    monkeypatch.setitem(sys.modules, "cupy", make_module())
    backends._open_cuda.cache_clear()
    yield sys.modules["cupy"]
    backends._open_cuda.cache_clear()


@pytest.fixture
def no_gpu(monkeypatch):
    """No `cupy`, whatever is installed."""
    from workbench import backends

    monkeypatch.setitem(sys.modules, "cupy", None)
    backends._open_cuda.cache_clear()
