import asyncio
import json
import shutil
from pathlib import Path

import pytest
from textual.widgets import Collapsible

from workbench.learn import progress
from workbench.learn.lesson import course
from workbench.tui.app import WorkbenchApp
from workbench.tui.request import Request

PROGRAM = "func.func @f(%x: f32) -> f32 {\n %y = arith.negf %x : f32\n return %y : f32\n}\n"
LESSON = """# Mine [bold]
<!-- show f.mlir -p trap.py -->
```mlir file=f.mlir
## not a page
```
<details><summary>Answer [/x]</summary>
Hidden.
</details>

## Exercise
<!-- exercise
answer = "answer.mlir"
same_as = "f.mlir"
-->
```console
$ irwb run f.mlir --input 2 --backend reference
```
"""
TRAP = "import workbench\nopen('ran', 'w').close()\nclass Trap(workbench.Pass):\n def run(self, r): pass"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IRWB_DATA_DIR", str(tmp_path / "data"))
    folder = tmp_path / "course" / "mine"
    folder.mkdir(parents=True)
    files = {"README.md": LESSON, "f.mlir": PROGRAM, "trap.py": TRAP}
    for name, text in {**files, "answer.mlir": PROGRAM.replace("arith.negf", "math.absf")}.items():
        (folder / name).write_text(text)
    return tmp_path


def test_a_student_solves_a_lesson_and_keeps_their_work(irwb, monkeypatch):
    assert irwb("learn", "1", "--check").exit_code == 1
    monkeypatch.chdir("irwb-lessons/1-reading-ir")
    shutil.copy("solution.mlir", "exercise.mlir")
    assert "Reading linalg IR" in irwb("learn", "reading").stdout
    assert irwb("learn", "1", "--check").stdout == "Solved.\n"
    assert ["✓" in line for line in irwb("learn").stdout.splitlines()[:2]] == [True, False]


def test_a_copy_on_the_desk_stands_for_its_lesson(irwb, monkeypatch):
    irwb("learn", "1")
    monkeypatch.chdir("irwb-lessons/1-reading-ir")
    shutil.copy("exercise.mlir", "wanted.mlir")
    for where in ([], ["."]):
        assert "does not compute what was asked" in irwb("learn", *where, "--check").stdout


def test_editing_the_copy_of_the_target_does_not_help(irwb):
    irwb("learn", "course")
    shutil.copy("irwb-lessons/mine/answer.mlir", "irwb-lessons/mine/f.mlir")
    assert "does not compute what was asked" in irwb("learn", "course", "--check").stdout


def test_a_teacher_refreshes_their_own_lesson(irwb):
    assert irwb("learn", "course", "--refresh").stderr == "remade mine/README.md\n"
    text = Path("course/mine/README.md").read_text()
    assert PROGRAM in text and "f32=-2" in text
    assert irwb("learn", "course", "--refresh").stderr == ""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("same_as", "same", "README.md:11: error: this exercise"),
        ('"answer.mlir"', "3", "'answer' must be a string"),
        ("-p trap", "-x trap", "README.md:2: error: expected"),
    ],
)  # fmt: skip
def test_a_faulty_lesson_names_the_line(irwb, old, new, message):
    Path("course/mine/README.md").write_text(LESSON.replace(old, new))
    result = irwb("learn", "course")
    assert result.exit_code == 2 and message in result.stderr


def test_progress_of_version_1_is_kept_whole():
    stored = {"version": 1, "lessons": {"2-var-mean": {"page": 3, "solved": True}}}
    progress.progress_file().parent.mkdir()
    progress.progress_file().write_text(json.dumps(stored))
    progress.record("other", page=1)
    assert progress.progress_of("2-var-mean") == (3, True)


@pytest.mark.parametrize("text", ['{"version": 2, "lessons": {}}', "{", "[]"])
def test_progress_that_cannot_be_read_is_not_written_over(irwb, text):
    progress.progress_file().parent.mkdir()
    progress.progress_file().write_text(text)
    result = irwb("learn", "--list")
    assert result.exit_code == 2 and "progress.json" in result.stderr
    assert progress.progress_file().read_text() == text


def test_the_keys_of_a_lesson(home, monkeypatch):
    (lesson,) = course(home / "course")
    monkeypatch.setenv("VISUAL", "cp f.mlir")

    async def play():
        app = WorkbenchApp(Request(), [lesson])
        async with app.run_test(size=(80, 24)) as pilot:

            async def until(condition):
                async with asyncio.timeout(60):
                    while not condition():
                        await pilot.pause(0.02)

            screen = app.screen
            await until(lambda: screen.scene)
            assert not Path("ran").exists()
            await pilot.press("R", "A")
            await until(lambda: screen.session.names == ["input", "trap"])
            assert not screen.query_one(Collapsible).collapsed
            await pilot.press(".")
            await until(lambda: screen.session.request.file == "answer.mlir")
            await pilot.press("E", "!")
            await until(lambda: progress.progress_of(lesson.key) == (1, True))
            await pilot.press(",", "ctrl+l")
            assert screen.number == 0 and screen.pane.size.height > 20

    asyncio.run(play())
