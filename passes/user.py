"""Passes that users write in Python, found by file name or through an entry point."""

import re
import sys
import types
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from ir.errors import InputError, Source
from passes.base import Pass, raised_at

ENTRY_POINT_GROUP = "irwb.passes"

_FILE_AND_NAME = re.compile(r"(.+\.py)(?::([\w-]+))?")


class UserPass(Pass):
    """The base of a user's pass: define `run`, and for options make it a frozen dataclass.

    `name` defaults to the class's name in kebab case.
    """

    isolated = True

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()


def pass_file(name: str) -> str | None:
    match = _FILE_AND_NAME.fullmatch(name)
    return match[1] if match else None


def find_user_pass(name: str) -> type[Pass] | None:
    """The pass that `file.py`, `file.py:name` or an entry point's name stands for."""
    if match := _FILE_AND_NAME.fullmatch(name):
        return _from_file(match[1], match[2])
    if name not in installed():
        return None
    try:
        found = installed()[name].load()
    except Exception as error:
        raise InputError(f"the pass {name!r} cannot be imported: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Pass)):
        raise InputError(f"the entry point {name!r} is not a subclass of workbench.Pass")
    return found


@cache
def installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def _from_file(file: str, name: str | None) -> type[Pass]:
    module = _execute(file)
    classes = (found for found in vars(module).values() if isinstance(found, type))
    passes = {
        found.name: found
        for found in classes
        if issubclass(found, UserPass) and found.__module__ == module.__name__
    }
    if not passes:
        raise InputError("it defines no subclass of workbench.Pass", Source(file))
    if name in passes or (name is None and len(passes) == 1):
        return passes[name or next(iter(passes))]
    choices = ", ".join(f"{file}:{known}" for known in passes)
    raise InputError(f"say which pass to run: {choices}", Source(file))


def _execute(file: str) -> types.ModuleType:
    """Run the file afresh. Its folder is searched last, so that an `ir.py` cannot hide ours."""
    if (folder := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    module = types.ModuleType(f"irwb_user_pass_{Path(file).stem}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    try:
        code = compile(Path(file).read_bytes(), file, "exec")
    except OSError as error:
        raise InputError(error.strerror or str(error), Source(file)) from None
    except SyntaxError as error:
        raise InputError(error.msg, Source(file, error.lineno or 0, error.offset or 0)) from None
    try:
        with redirect_stdout(sys.stderr):  # Standard output is for the IR, or for JSON.
            exec(code, vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{type(error).__name__}: {error}", raised_at(error, file)) from None
    return module
