"""A progress line on standard error, where that is a terminal."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def show(text: str) -> None:
    """Replace the line; an empty text clears it.

    No thread draws it, so forking stays safe and timings are not disturbed.
    """
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{text[: shutil.get_terminal_size().columns - 1]}")
        sys.stderr.flush()


@contextmanager
def line() -> Iterator[Callable[[str], None]]:
    """Give `show`, and clear the line afterwards, whatever happens."""
    try:
        yield show
    finally:
        show("")


def bar(done: int, total: int, width: int = 20) -> str:
    filled = width * done // total
    return f"{'━' * filled}{'·' * (width - filled)} {done}/{total}"
