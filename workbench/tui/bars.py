"""What the four one-line bars of the main screen say."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.tui.jobs import Job
from workbench.tui.keys import VIEW_NAMES
from workbench.tui.marks import CHANGES
from workbench.tui.text import Line, Run, bar, fit, width_of
from workbench.tui.widgets.bar import Part, key_hints

if TYPE_CHECKING:
    from workbench.tui.screens.workspace import Workspace

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TOO_BRIEF_TO_SHOW = 0.15
_PROGRESS_CELLS = 8
HINTS = (
    ("]", "Next", "step(1)"),
    ("[", "Back", "step(-1)"),
    ("r", "Run", "run"),
    ("i", "Inspect", "inspect"),
    ("/", "Search", "search"),
    ("c", "Next change", "change(1)"),
    ("}", "One rewrite", "rewrite(1)"),
    ("a", "Add pass", "add_pass"),
    ("e", "Edit", "edit"),
    ("d", "Definition", "definition"),
    ("f", "Uses", "uses"),
    ("o", "Origin", "lineage"),
    ("m", "Mismatch", "mismatch"),
    ("+", "Zoom", "zoom"),
    ("^p", "Commands", "palette"),
)
_LAST_HINTS = (("?", "Help", "help"), ("q", "Quit", "app.quit"))


def title(screen: Workspace, width: int) -> list[Part]:
    """The file and the step, then the work under way."""
    now = time.monotonic()
    jobs = [job for job in screen.jobs.running if now - job.started > _TOO_BRIEF_TO_SHOW]
    progress = _progress(jobs[-1], now, width * 2 // 3) if jobs else []
    file = Path(screen.request.file).name if screen.request.file != "-" else "standard input"
    watching = " (watching)" if screen.request.watch else ""
    left = [(" irwb ", "active"), (f" {file}", "bold"), (watching, "dim"), *_whereabouts(screen)]
    return [(fit(left, width - width_of(progress)), ""), (progress, "cancel")]


def tabs(screen: Workspace, width: int) -> list[Part]:
    parts: list[Part] = []
    for index, name in enumerate(VIEW_NAMES):
        chosen = index == screen.view_index
        line = [(f" {index + 1} ", "active" if chosen else "key"), (f"{name} ", "active" * chosen)]
        parts.append((line, f"view({index})"))
    room = width - sum(width_of(line) for line, _ in parts)
    caption = next((text for text in screen.view.captions if len(text) + 2 <= room), "")
    return [*parts, ([(f"{caption} ".rjust(room), "dim")], "")]


def status(screen: Workspace, width: int) -> list[Part]:
    line = [(screen.remark, "warning")] if screen.remark else _selected_op(screen, width - 1)
    return [(fit([(" ", ""), *line], width), "")]


def keys(screen: Workspace, width: int) -> list[Part]:
    last = key_hints(_LAST_HINTS, width)
    variant = [("v", screen.view.variant, "focused.variant")] if screen.view.variant else []
    room = width - sum(width_of(line) for line, _ in last)
    hints = [*screen.HINTS[:3], *variant, *screen.view.HINTS, *screen.HINTS[3:]]
    first = key_hints(list(dict.fromkeys(hints)), room)
    gap = fit((), room - sum(width_of(line) for line, _ in first))
    return [*first, (gap, ""), *last]


def _whereabouts(screen: Workspace) -> list[Run]:
    if screen.session is None:
        return []
    position, names = screen.position, screen.session.names
    runs = [(f"  step {position.step}/{len(names) - 1} ", "dim"), (names[position.step], "heading")]
    if position.rewrite and screen.scene and screen.scene.position is position:
        runs.append((f"  rewrite {position.rewrite}/{len(screen.scene.step.rewrites)}", "special"))
    if position.baseline is not None:
        runs.append((f"  against ◆ {names[position.baseline]}", "special"))
    return runs


def _progress(job: Job, now: float, most: int) -> Line:
    spinner = _SPINNER[int(now * 10) % len(_SPINNER)]
    filled = "" if job.fraction is None else bar(job.fraction, _PROGRESS_CELLS)
    meter = [(filled.ljust(_PROGRESS_CELLS), "info resting"), (" ", "")] if filled else []
    end = [(f" {now - job.started:.0f} s ", "dim"), *meter, ("esc ", "key")]
    label = [(f" {spinner} ", "info"), (job.label, "")]
    return [*fit(label, min(width_of(label), most - width_of(end))), *end]


def _selected_op(screen: Workspace, width: int) -> Line:
    scene, selection = screen.scene, screen.selection
    if scene is None or (op := scene.op_of(selection)) is None:
        return []
    name, doing = scene.describe(selection)
    runs = [(name, "bold value"), (" " * bool(name), ""), (doing, "")]
    entry = scene.entry_of(selection)
    if entry and entry.status != "same":
        sign, role, _ = CHANGES[entry.status]
        was = f"was {entry.before.name}" if entry.before else ""
        listed = ", ".join(was if reason == "name" else reason for reason in entry.reasons)
        reasons = f": {listed}" if listed else ""
        runs.append((f"  {sign} {entry.status}{reasons}", role))
    if not op.source.line:
        return runs
    alias = f"{op.source.name} at " if op.source.name not in ("", name) else ""
    place = f"  {alias}{Path(op.source.file).name}:{op.source.line}"
    if width_of(runs) + len(place) > width:  # The line is the part to keep.
        place = f"  {alias}line {op.source.line}"
    return [*fit(runs, min(width_of(runs), width - len(place))), (place, "dim")]
