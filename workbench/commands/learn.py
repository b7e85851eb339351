"""`irwb learn`."""

import os
import sys
from contextlib import chdir
from pathlib import Path

import click

from ir.errors import InputError
from workbench.files import write_output
from workbench.learn import progress
from workbench.learn.desk import copy_of, desk_for
from workbench.learn.exercise import check
from workbench.learn.lesson import SHIPPED, TEXT_FILE, Lesson, choose, course
from workbench.status import Status


@click.command("learn")
@click.argument("where", metavar="[FOLDER] [LESSON]", nargs=-1)
@click.option("--check", "checking", is_flag=True, help="Check your answer to the exercise.")
@click.option("--list", "listing", is_flag=True, help="List the lessons and your progress.")
@click.option("--refresh", is_flag=True, help="For authors: remake listings, outputs and pictures.")
def command(where: tuple[str, ...], checking: bool, listing: bool, refresh: bool) -> Status | None:
    """Take a lesson, by number or name: ours, or one from a FOLDER of your own.

    Its files are copied to ./irwb-lessons for you to edit.
    """
    lessons = _selected(where)
    if refresh:
        _refresh(lessons)
    elif checking:
        return _check(lessons)
    elif not listing and sys.stdin.isatty() and sys.stdout.isatty():
        from workbench.tui.app import WorkbenchApp, run
        from workbench.tui.request import Request

        run(WorkbenchApp(Request(), lessons))
    elif listing or len(lessons) > 1:
        for number, lesson in enumerate(lessons, 1):
            solved = progress.progress_of(lesson.key)[1]
            click.echo(f"{number:2} {'✓' if solved else ' '} {lesson.title}")
    else:
        click.echo((lessons[0].folder / TEXT_FILE).read_text("utf-8-sig", "replace"), nl=False)
        click.echo(f"The lesson's files are in {os.path.relpath(desk_for(lessons[0]))}", err=True)
    return None


def _selected(where: tuple[str, ...]) -> list[Lesson]:
    has_folder = bool(where) and Path(where[0]).is_dir()
    if has_folder and (copied := copy_of(Path(where[0]), course())):
        return [copied]
    lessons = course(Path(where[0]) if has_folder else SHIPPED)
    names = where[has_folder:]
    if len(names) > 1:
        raise click.UsageError("give one lesson, after a folder of lessons if they are your own")
    return [choose(lessons, names[0])] if names else lessons


def _check(lessons: list[Lesson]) -> Status:
    if len(lessons) > 1 and (copied := copy_of(Path.cwd(), lessons)):
        lessons = [copied]
    if len(lessons) > 1:
        raise InputError("say which lesson to check, as in: irwb learn 1 --check")
    (lesson,) = lessons
    if lesson.exercise is None:
        raise InputError(f"{lesson.folder.name} has no exercise")
    with chdir(desk_for(lesson)):
        feedback = check(lesson.exercise, lesson.folder)
    click.echo(feedback.text)
    if feedback.solved:
        progress.record(lesson.key, solved=True)
    return Status.FINE if feedback.solved else Status.WRONG


def _refresh(lessons: list[Lesson]) -> None:
    from workbench.learn.refresh import stale_files

    for lesson in lessons:
        for name, content in stale_files(lesson.folder).items():
            write_output(lesson.folder / name, content)
            click.echo(f"remade {lesson.folder.name}/{name}", err=True)
