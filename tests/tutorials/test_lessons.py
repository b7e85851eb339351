import pytest

from workbench.learn.exercise import check
from workbench.learn.lesson import course
from workbench.learn.refresh import stale_files
from workbench.trace import Trace

each_lesson = pytest.mark.parametrize("lesson", course(), ids=lambda lesson: lesson.folder.name)


@each_lesson
def test_listings_outputs_and_pictures_are_fresh(lesson):
    assert not list(stale_files(lesson.folder)), "run: irwb learn --refresh"


@each_lesson
def test_only_the_solution_solves_the_exercise(lesson, monkeypatch):
    monkeypatch.chdir(lesson.folder)
    for name in ("exercise", "tempting", "solution"):
        feedback = check(
            lesson.exercise, lesson.folder, lesson.exercise.answer.replace("exercise", name)
        )
        assert feedback.solved == (name == "solution"), f"{name}: {feedback.text}"


@each_lesson
def test_every_page_has_live_ir(lesson, monkeypatch):
    monkeypatch.chdir(lesson.folder)
    for show in {page.show for page in lesson.pages}:
        assert not any(step.error for step in Trace.open(show.file, show.pipeline, show.against))
