"""A progress line on standard error, where that is a terminal."""

import shutil
import sys


def show(text: str) -> None:
    """Replace the line; an empty text clears it. No thread draws it, so forking stays safe."""
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{text[: shutil.get_terminal_size().columns - 1]}")
        sys.stderr.flush()


def bar(done: int, total: int, width: int = 20) -> str:
    filled = width * done // total
    return f"{'━' * filled}{'·' * (width - filled)} {done}/{total}"
