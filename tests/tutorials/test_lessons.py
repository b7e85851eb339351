import numpy as np
import pytest

from tests.iree_oracle import run_with_iree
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


def lesson_numbered(number):
    return course()[number - 1]


OUTPUT_MAP = ("-> (i)>", "-> (j)>")
LOOPS = ('"parallel", "reduction"', '"reduction", "parallel"')


@pytest.mark.parametrize(
    ("number", "start", "edits", "solved"),
    [
        (1, "exercise.mlir", [OUTPUT_MAP, LOOPS], True),
        (1, "exercise.mlir", [OUTPUT_MAP], False),
        (3, "exercise.mlir", [("<4x2x", "<4x8x"), ("constant 2", "constant 8"), ("[4, 2]", "[4, 8]")], True),
        (7, "solution.py", [("rewriter.erase_unused([op])", "pass")], True),
        (7, "solution.py", [("number.bit_count() != 1", "number % 4")], False),
    ],
)  # fmt: skip
def test_other_answers(number, start, edits, solved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lesson = lesson_numbered(number)
    answer = (lesson.folder / start).read_text()
    for old, new in edits:
        assert old in answer
        answer = answer.replace(old, new)
    (tmp_path / lesson.exercise.answer).write_text(answer)
    assert check(lesson.exercise, lesson.folder).solved == solved


def test_a_refused_answer_is_shown_the_refusal(monkeypatch):
    lesson = lesson_numbered(6)
    monkeypatch.chdir(lesson.folder)
    assert "has 2 uses" in check(lesson.exercise, lesson.folder).text


def test_iree_gives_the_wrong_result_that_the_pad_lesson_quotes():
    folder = lesson_numbered(5).folder
    inputs = [np.float32([10]), np.float32([1, 2, 3]), 0]
    (result,) = run_with_iree((folder / "pad_add.mlir").read_text(), "f", inputs)
    quoted = " ".join(f"{value:g}" for value in result)
    assert f"returns `{quoted}` instead" in (folder / "README.md").read_text()
