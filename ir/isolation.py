"""Run work in a child process, since native code can crash or hang and take ours with it."""

import faulthandler
import os
import pickle
import select
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from typing import Generic, NoReturn, TypeVar

from ir.errors import WorkbenchError

T = TypeVar("T")

CAN_FORK = hasattr(os, "fork")

_POLL_SECONDS = 0.05  # A waiting thread can be cancelled only between system calls.
_OUTPUT_LIMIT = 2000


class Crashed(Exception):
    """The child died, or ran out of time. The message completes "it …"."""


def isolated(work: Callable[[], T], seconds: float) -> tuple[T, str]:
    """The result of `work`, and the end of what it printed. What it raises is raised here.

    Where there is no `fork`, the work is done in this process, unprotected.
    """
    if not CAN_FORK:
        return work(), ""
    child = Child(work, seconds)
    try:
        wait_for_any([child])
        return child.result()
    finally:
        child.close()


class Child(Generic[T]):
    """A forked process doing `work`. It has its own timer, so it ends even if we are killed.

    With `as_group`, closing it also ends every process that it started.
    """

    def __init__(self, work: Callable[[], T], seconds: float, *, as_group: bool = False) -> None:
        self._seconds, self._as_group = seconds, as_group
        self._status: int | None = None
        with ExitStack() as files:
            self._answer = files.enter_context(tempfile.TemporaryFile())
            self._output = files.enter_context(tempfile.TemporaryFile())
            self.ended, held_open = os.pipe()
            files.callback(os.close, self.ended)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # It needs no other thread.
                self._pid = os.fork()
            if self._pid == 0:
                self._serve(work)
            os.close(held_open)
            self._files = files.pop_all()

    def has_ended(self, *, wait: bool) -> bool:
        if self._status is None:
            done, raw = os.waitpid(self._pid, 0 if wait else os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(raw) if done else None
        return self._status is not None

    def result(self) -> tuple[T, str]:
        status = self._status or 0
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _OUTPUT_LIMIT))
        printed = self._output.read().decode(errors="replace").strip()
        if status == -signal.SIGALRM:
            raise Crashed(f"did not finish within {self._seconds:g} s")
        if status != 0 or self._answer.seek(0, os.SEEK_END) == 0:
            how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited ({status})"
            raise Crashed(f"{how}: {printed}" if printed else how)
        self._answer.seek(0)
        result, error = pickle.load(self._answer)
        if error:
            raise error
        return result, printed

    def close(self) -> None:
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)
            self.has_ended(wait=True)
        if self._as_group:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)
        self._files.close()

    def _serve(self, work: Callable[[], T]) -> NoReturn:
        status = 1
        try:
            self._detach()
            outcome: tuple[T | None, Exception | None]
            try:
                outcome = work(), None
            except WorkbenchError as error:
                outcome = None, error
            except (Exception, SystemExit) as error:
                outcome = None, Crashed(f"raised {type(error).__name__}: {error}")
            pickle.dump(outcome, self._answer)
            self._answer.flush()
            status = 0
        finally:
            os._exit(status)

    def _detach(self) -> None:
        """Start the timer, and keep off the terminal and the parent's signal handling."""
        if self._as_group:
            os.setsid()
        faulthandler.disable()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, self._seconds)
        for descriptor in (1, 2):
            os.dup2(self._output.fileno(), descriptor)
        sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)


def wait_for_any(children: Collection[Child[T]]) -> Child[T]:
    """Block until one of the children has ended."""
    while True:
        closed, _, _ = select.select([child.ended for child in children], [], [], _POLL_SECONDS)
        for child in children:
            # Its own children may hold the pipe open after it has gone.
            if child.has_ended(wait=child.ended in closed):
                return child
