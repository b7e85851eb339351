"""The student's own copy of a lesson's files."""

import shutil
from pathlib import Path

from ir.errors import InputError, Source
from workbench.learn.lesson import Lesson

DESK = "irwb-lessons"


def copy_of(folder: Path, lessons: list[Lesson]) -> Lesson | None:
    """The lesson that `folder` is a student's copy of, if any."""
    folder = folder.resolve()
    copied = (lesson for lesson in lessons if lesson.folder.name == folder.name)
    return next(copied, None) if folder.parent.name == DESK else None


def desk_for(lesson: Lesson) -> Path:
    """`irwb-lessons/NAME`, here or where we are inside one. Files already there are kept."""
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if folder.name == DESK), here / DESK)
    desk = root / lesson.folder.name
    try:
        desk.mkdir(parents=True, exist_ok=True)
        for file in lesson.folder.iterdir():
            if file.is_file() and not (desk / file.name).exists():
                shutil.copyfile(file, desk / file.name)
    except OSError as error:
        raise InputError(
            f"cannot copy the lesson here: {error.strerror}", Source(str(desk))
        ) from None
    return desk
