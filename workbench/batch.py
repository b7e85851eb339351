"""Verify many files at once, each in a process of its own with a time and a memory limit."""

import importlib
import os
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from gpu.devices.hardware import cores
from ir.errors import WorkbenchError
from ir.isolation import CAN_FORK, Child, Crashed, wait_for_any
from workbench.verify import FileVerdict

# Importing these starts no thread and touches no device, so it is safe to fork afterwards.
_SAFE_TO_PRELOAD = ("ir", "passes", "gpu", "workbench", "numpy", "ml_dtypes", "encodings")

_Answer = tuple[FileVerdict, list[str]]
"""A file's result, and the modules that had to be imported for it."""


@dataclass(frozen=True)
class Limits:
    """By default, a file per core, and an equal share of the machine's memory for each."""

    jobs: int | None = None
    seconds: float = 600
    gigabytes: float | None = None


def run_batch(
    paths: list[str], verify: Callable[[str], FileVerdict], limits: Limits
) -> Generator[FileVerdict, None, None]:
    """Each file's result as it comes. Closing the iterator ends every process that it started."""
    if not CAN_FORK:
        yield from map(verify, paths)
        return
    jobs = max(1, min(limits.jobs or cores(), len(paths)))
    gigabytes = limits.gigabytes or _installed_gigabytes() / jobs
    waiting = list(reversed(paths))
    running: dict[Child[_Answer], str] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                path = waiting.pop()
                work = partial(_answer, verify, path, gigabytes)
                running[Child(work, limits.seconds, as_group=True)] = path
            child = wait_for_any(running)
            result, imported = _result_of(child, running[child])
            child.close()
            del running[child]
            yield result
            if waiting:
                _preload(imported)
    finally:
        for child in running:
            child.close()


def in_order(paths: list[str], results: Iterable[FileVerdict]) -> list[FileVerdict]:
    """A result for every path; one that has none was never reached."""
    found = {result.path: result for result in results}
    return [found.get(path) or _unchecked(path, "the run was interrupted") for path in paths]


def _answer(verify: Callable[[str], FileVerdict], path: str, gigabytes: float) -> _Answer:
    known = set(sys.modules)
    result = _within_memory(verify, path, gigabytes)
    return result, [module for module in sys.modules if module not in known]


def _preload(modules: list[str]) -> None:
    """What one file needed, others will. Imported before forking, it is paid for only once."""
    for module in modules:
        if module.partition(".")[0] in _SAFE_TO_PRELOAD:
            with suppress(ImportError):
                importlib.import_module(module)


def _within_memory(
    verify: Callable[[str], FileVerdict], path: str, gigabytes: float
) -> FileVerdict:
    import resource

    # The data limit counts what can be written, and not the address space that CUDA reserves.
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = int(gigabytes * 2**30)
    if ceiling == resource.RLIM_INFINITY or wanted < ceiling:
        resource.setrlimit(resource.RLIMIT_DATA, (wanted, ceiling))
    try:
        return verify(path)
    except MemoryError:
        return _unchecked(path, f"it needs more than the {gigabytes:.3g} GB allowed for one file")


def _result_of(child: Child[_Answer], path: str) -> _Answer:
    try:
        return child.result()[0]
    except Crashed as crash:
        return _unchecked(path, f"verifying it {crash}"), []
    except WorkbenchError as error:
        return _unchecked(path, str(error)), []


def _unchecked(path: str, cause: str) -> FileVerdict:
    return FileVerdict(path, error=f"{path}: unchecked: {cause}")


def _installed_gigabytes() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
