"""How far the student has come, kept between runs."""

import json
import os
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from ir.errors import InputError, Source
from workbench.files import write_output

VERSION = 1


def progress_file() -> Path:
    return Path(os.environ.get("IRWB_DATA_DIR") or user_data_path("irwb")) / "progress.json"


def progress_of(key: str) -> tuple[int, bool]:
    """The page that was open last, and whether the exercise has been solved."""
    entry = _read()["lessons"].get(key, {})
    return entry.get("page", 0), entry.get("solved", False)


def record(key: str, **news: int | bool) -> None:
    """Read afresh, so that what another run has recorded meanwhile is kept."""
    stored = _read()
    stored["lessons"].setdefault(key, {}).update(news)
    try:
        progress_file().parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}", Source(str(progress_file()))) from None
    write_output(progress_file(), json.dumps(stored, indent=2) + "\n")


def _read() -> dict[str, Any]:
    """A file that cannot be understood is an error, so that it is never written over."""
    source = Source(str(progress_file()))
    try:
        stored: dict[str, Any] = json.loads(progress_file().read_bytes())
        if stored["version"] != VERSION:
            raise InputError(f"this is format version {stored['version']}; update irwb", source)
        for entry in stored["lessons"].values():
            range(entry.get("page", 0))
    except FileNotFoundError:
        return {"version": VERSION, "lessons": {}}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"your progress cannot be read ({error}); mend or remove the file"
        raise InputError(cause, source) from None
    return stored
