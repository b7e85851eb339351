"""Make a lesson's listings, command outputs and pictures afresh, by running the product."""

import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from ir.errors import InputError, Source
from workbench.cli import main
from workbench.learn.lesson import FENCE, TEXT_FILE

_BLOCK = re.compile(FENCE, re.MULTILINE | re.DOTALL)
_LISTING = re.compile(r"\w+ file=(\S+)")


def stale_files(folder: Path) -> dict[str, bytes]:
    """The new content of each of the lesson's files that is out of date."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, Path(scratch, folder.name)))
        with chdir(copy):
            text = Path(TEXT_FILE).read_text(encoding="utf-8-sig")
            fresh = _BLOCK.sub(lambda block: _refreshed(block, folder / TEXT_FILE), text)
            Path(TEXT_FILE).write_text(fresh, encoding="utf-8")
        made = {file.name: file.read_bytes() for file in copy.iterdir() if file.is_file()}
    return {
        name: content
        for name, content in made.items()
        if not (folder / name).is_file() or (folder / name).read_bytes() != content
    }


def _refreshed(block: re.Match[str], file: Path) -> str:
    source = Source(str(file), block.string.count("\n", 0, block.start()) + 1)
    if listing := _LISTING.fullmatch(block["info"]):
        if not Path(listing[1]).is_file():
            raise InputError(f"there is no file {listing[1]} in the lesson", source)
        code = Path(listing[1]).read_text(encoding="utf-8-sig")
    elif block["info"] == "console":
        commands = [line for line in block["code"].splitlines() if line.startswith("$ ")]
        code = "".join(f"{line}\n{_output_of(line, source)}" for line in commands)
    else:
        return block[0]
    return f"```{block['info']}\n{code.rstrip()}\n```"


def _output_of(line: str, source: Source) -> str:
    """No shell is involved, so `irwb` is the only command there is."""
    _, program, *arguments = shlex.split(line)
    if program != "irwb":
        raise InputError(f"a console block can only run irwb, not {program}", source)
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, prog_name="irwb")
    return result.output
