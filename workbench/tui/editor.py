"""Hand some text to the user's editor."""

import os
import shlex
import subprocess
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from textual.app import App

from ir.errors import InputError

EDITED_FILE = "edited.mlir"


def edit_text(app: App[Any], text: str) -> str:
    """The text as the editor left it. The editor has the terminal meanwhile."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, EDITED_FILE)
        file.write_text(text, encoding="utf-8")
        edit_file(app, file)
        return file.read_text(encoding="utf-8", errors="replace")


def edit_file(app: App[Any], file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with nullcontext() if app.is_headless else app.suspend():
        problem = _run(editor, file)  # An exception in here would leave the app suspended.
    if problem:
        raise InputError(f"{editor} {problem}; $EDITOR names the editor to use")


def _run(editor: str, file: Path) -> str | None:
    try:
        status = subprocess.call([*shlex.split(editor), str(file)])
    except (OSError, ValueError) as error:
        return f"cannot be started ({getattr(error, 'strerror', error)})"
    if status or not file.is_file():
        return f"ended with status {status}, so the edit was not taken"
    return None
