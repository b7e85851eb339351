"""Slow work, off the UI thread.

Textual's thread workers cannot be stopped, and the app waits for them as it quits. These jobs
run on daemon threads instead, and are cancelled as Ctrl-C would: by an exception.
"""

import ctypes
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ir.errors import WorkbenchError

T = TypeVar("T")
Post = Callable[[Callable[[], object]], object]
"""Runs a callback on the UI thread."""

_RETRY_SECONDS = 0.05
_THREAD = "irwb job"


class Cancelled(WorkbenchError):
    """What a job's `failed` callback is given when the user stops the job."""


class _Interrupt(BaseException):
    """Not an `Exception`, so that a pass's own error handling lets it through."""


class Job:
    """One piece of work. It may change its `label` and `fraction` to show progress."""

    def __init__(
        self, group: str, label: str, post: Post, failed: Callable[[WorkbenchError], object]
    ) -> None:
        self.group = group
        self.label = label
        self.fraction: float | None = None
        self.started = time.monotonic()
        self.wanted = True
        self.failed = failed
        self._post = post
        self._thread_id: int | None = None
        self._guard = threading.Lock()

    def describe(self, label: str) -> None:
        self.label = label

    def report(self, callback: Callable[..., object], *arguments: Any) -> None:
        """Call back on the UI thread, unless the job is no longer wanted by then."""
        self._post(lambda: callback(*arguments) if self.wanted else None)

    def perform(self, work: Callable[["Job"], T], done: Callable[[T], object]) -> None:
        try:
            self._thread_id = threading.get_ident()
            if self.wanted:
                self.report(done, work(self))
        except WorkbenchError as error:
            self.report(self.failed, error)
        except Exception as error:
            self.report(self.failed, WorkbenchError(f"{type(error).__name__}: {error}"))
        finally:
            with self._guard:
                self._thread_id = None

    def interrupt(self) -> None:
        self.wanted = False
        with self._guard:
            if self._thread_id is None:
                return
            if _is_importing(self._thread_id):  # A half-imported module would stay broken.
                retry = threading.Timer(_RETRY_SECONDS, self.interrupt)
                retry.daemon = True
                retry.start()
                return
            thread, self._thread_id = ctypes.c_ulong(self._thread_id), None
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Interrupt))


class Jobs:
    """The jobs of one group run in turn, and only the newest reports back."""

    def __init__(self, post: Post, failed: Callable[[WorkbenchError], object]) -> None:
        self.running: list[Job] = []
        self._post = post
        self._failed = failed
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def start(
        self,
        group: str,
        label: str,
        work: Callable[[Job], T],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[WorkbenchError], object] | None = None,
    ) -> None:
        self.drop(group)
        job = Job(group, label, self._post, failed or self._failed)
        self.running.append(job)
        perform = partial(job.perform, work, done)
        arguments = job, self._turns[group], perform
        threading.Thread(target=self._take_turn, args=arguments, name=_THREAD, daemon=True).start()

    def drop(self, group: str) -> None:
        """Ignore this group's results. Work under way goes on, since what it finds is kept."""
        for job in self.running:
            if job.group == group:
                job.wanted = False

    def cancel(self) -> None:
        """Stop every job, and tell those who were waiting for one."""
        waited_for = [job for job in self.running if job.wanted]
        self.abandon()
        for job in waited_for:
            job.failed(Cancelled(f"{job.label}: cancelled"))

    def abandon(self, sparing: tuple[str, ...] = ()) -> None:
        """Stop every job in silence, but for the groups whose names start as one of `sparing`."""
        spared = [job for job in self.running if job.group.startswith(sparing)]
        for job in self.running:
            if job not in spared:
                job.interrupt()
        self.running = spared
        self._turns.clear()  # A thread in native code may hold its turn for a while yet.

    def _take_turn(self, job: Job, turn: threading.Lock, perform: Callable[[], None]) -> None:
        with suppress(_Interrupt):
            with turn:
                perform()
            self._post(partial(self._forget, job))

    def _forget(self, job: Job) -> None:
        self.running = [other for other in self.running if other is not job]


def wait_for_threads(patience: float) -> None:
    """Give cancelled jobs a moment to end their child processes."""
    deadline = time.monotonic() + patience
    for thread in threading.enumerate():
        if thread.name == _THREAD:
            thread.join(max(0.0, deadline - time.monotonic()))


def _is_importing(thread_id: int) -> bool:
    frames = traceback.walk_stack(sys._current_frames()[thread_id])
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in frames)
