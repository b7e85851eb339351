"""Compiled code on disk, shared between runs.

An entry appears by an atomic rename and never changes, so runs that overlap or are killed
cannot leave half of one.
"""

import atexit
import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import platformdirs

CACHE_VARIABLE = "IRWB_CACHE_DIR"
_KEPT_SECONDS = 14 * 24 * 3600
_SWEEP_SECONDS = 24 * 3600


def cache_folder() -> Path:
    """The user's cache; where that cannot be written, one that lasts as long as this process."""
    folder = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("irwb"))
    return _prepare(folder.absolute() / "kernels")


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def publish(built: Path, entries: Iterable[Path]) -> None:
    """Enter one file under several names. `built` is in a `build_folder`."""
    for entry in entries:
        staged = built.with_name(entry.name)
        try:
            staged.hardlink_to(built)
        except OSError:
            shutil.copy(built, staged)
        staged.replace(entry)


def kept(key: Sequence[str], build: Callable[[], bytes]) -> bytes:
    """The bytes kept under `key`. If they are absent or damaged, they are built and kept."""
    entry = cache_folder() / f"irwb_{key_of(*key)}.bin"
    with contextlib.suppress(OSError):
        digest, _, code = entry.read_bytes().partition(b"\n")
        if digest == _digest(code):
            return code
    code = build()
    with contextlib.suppress(OSError), build_folder() as scratch:
        built = Path(scratch) / "code"
        built.write_bytes(_digest(code) + b"\n" + code)
        built.replace(entry)
    return code


def build_folder() -> tempfile.TemporaryDirectory[str]:
    """A private folder from which a finished file can be renamed into the cache."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="irwb_build_", dir=cache_folder())


def _digest(code: bytes) -> bytes:
    return hashlib.sha256(code).hexdigest().encode()


@cache
def _prepare(folder: Path) -> Path:
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            _sweep(folder)
            return folder
    private = Path(tempfile.mkdtemp(prefix="irwb-"))
    atexit.register(shutil.rmtree, private, ignore_errors=True)
    return private


def _sweep(folder: Path) -> None:
    """Once a day, remove old entries and what killed runs left behind."""
    stamp, now = folder / "swept", time.time()
    if stamp.exists() and now - stamp.stat().st_mtime < _SWEEP_SECONDS:
        return
    stamp.touch()
    for path in folder.glob("irwb_*"):
        with contextlib.suppress(OSError):
            if now - path.stat().st_mtime > _KEPT_SECONDS:
                (shutil.rmtree if path.is_dir() else os.remove)(path)
