"""Run what the manual shows. An `sh` block is meant to work as it stands; a `text` block is not."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LESSONS = sorted((ROOT / "tutorials").glob("*/README.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("irwb")]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(autouse=True)
def in_a_clone(tmp_path, monkeypatch):
    (tmp_path / "tutorials").symlink_to(ROOT / "tutorials")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IRWB_DATA_DIR", str(tmp_path))


@pytest.mark.parametrize("page", list(filter(commands, PAGES + LESSONS)), ids=name_of)
def test_commands(irwb, page, monkeypatch):
    if page in LESSONS:
        monkeypatch.chdir(page.parent)
    for line in commands(page):
        result = irwb(*shlex.split(line, comments=True)[1:])
        promised = re.search(r"# .*exits with (\d)", line)
        # The UI has read its file and its pipeline by the time it asks for a terminal.
        if "needs a terminal" not in result.stderr:
            assert result.exit_code == int(promised[1] if promised else 0), (
                f"{line}\n{result.output}"
            )


def test_the_python_api(capsys):
    for code in blocks(ROOT / "docs" / "python-api.md", "python"):
        exec(code, {"__name__": "__main__"})
    assert "fuse-var-mean True None" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES + LESSONS, ids=name_of)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([\w./-]+)[#)]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
