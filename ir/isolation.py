"""Run native code in a child process, since it can crash or hang and take ours with it."""

import faulthandler
import os
import pickle
import select
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NoReturn, TypeVar

from ir.errors import WorkbenchError

T = TypeVar("T")

_POLL_SECONDS = 0.05  # A waiting thread can be cancelled only between system calls.
_OUTPUT_LIMIT = 2000


class Crashed(Exception):
    """The child died, or ran out of time. The message completes "it …"."""


def isolated(work: Callable[[], T], seconds: float) -> tuple[T, str]:
    """The result of `work`, and the end of what it printed. What it raises is raised here.

    Where there is no `fork`, the work is done in this process, unprotected.
    """
    if not hasattr(os, "fork"):
        return work(), ""
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as output:
        status = _run_child(lambda: _serve(work, seconds, answer, output), seconds)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_LIMIT))
        printed = output.read().decode(errors="replace").strip()
        if status is None or status == -signal.SIGALRM:
            raise Crashed(f"did not finish within {seconds:g} s")
        if status != 0 or answer.seek(0, os.SEEK_END) == 0:
            how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited ({status})"
            raise Crashed(f"{how}: {printed}" if printed else how)
        answer.seek(0)
        result, error = pickle.load(answer)
    if error:
        raise error
    return result, printed


def _run_child(serve: Callable[[], NoReturn], seconds: float) -> int | None:
    """The child's exit code, negative for a signal; None if it ran out of time."""
    ended, held_open = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # The child needs no other thread.
        child = os.fork()
    if child == 0:
        serve()
    deadline, status = time.monotonic() + seconds, None
    try:
        os.close(held_open)
        while status is None and time.monotonic() < deadline:
            closed, _, _ = select.select([ended], [], [], _POLL_SECONDS)
            done, raw = os.waitpid(child, 0 if closed else os.WNOHANG)
            status = os.waitstatus_to_exitcode(raw) if done else None
    finally:
        os.close(ended)
        if status is None:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    return status


def _serve(
    work: Callable[[], object], seconds: float, answer: IO[bytes], output: IO[bytes]
) -> NoReturn:
    status = 1
    try:
        _detach(seconds, output)
        outcome: tuple[object, Exception | None]
        try:
            outcome = work(), None
        except WorkbenchError as error:
            outcome = None, error
        except (Exception, SystemExit) as error:
            outcome = None, Crashed(f"raised {type(error).__name__}: {error}")
        pickle.dump(outcome, answer)
        answer.flush()
        status = 0
    finally:
        os._exit(status)


def _detach(seconds: float, output: IO[bytes]) -> None:
    """Keep the child off the terminal, and make it end by itself should its parent be killed."""
    faulthandler.disable()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    for descriptor in (1, 2):
        os.dup2(output.fileno(), descriptor)
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
