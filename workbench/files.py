"""Write output files so that a failure loses nothing."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ir.errors import InputError, Source


def refuse_input(path: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise if `path` is one of `inputs`, or is a file in an input that is a folder."""
    if os.path.isfile(path):  # noqa: PTH113 (unlike Path.is_file, it never raises)
        target = Path(path).resolve()
        places = (target, *target.parents)
        if any(place.samefile(i) for i in inputs if Path(i).exists() for place in places):
            raise InputError("this is an input; choose another output file", Source(str(path)))


def value_files(values: Iterable[str]) -> list[str]:
    """The files that `--input` values name."""
    return [value[1:] for value in values if value.startswith("@") and value[1:]]


def write_output(path: str | Path, data: str | bytes, inputs: Iterable[str | Path] = ()) -> None:
    """Replace `path` in one step, unless it is one of `inputs`."""
    content = data.encode() if isinstance(data, str) else data
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(content)  # A pipe or a device must not be replaced.
            return
        target = Path(path).resolve()
        refuse_input(path, inputs)
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            partial.write_bytes(content)
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}", Source(str(path))) from None
