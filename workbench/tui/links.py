"""The places that an op leads to: its operands' definitions, its uses, and its other selves."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from workbench.tui.position import Position, Selection

if TYPE_CHECKING:
    from ir.model import Op, Value
    from workbench.tui.scene import Scene


class Link(NamedTuple):
    name: str
    text: str
    position: Position
    selection: Selection


def definitions(scene: Scene, selection: Selection) -> list[Link]:
    """A block argument is defined by the op that owns the block."""
    op = scene.op_of(selection)
    operands = dict.fromkeys(op.operands if op else ())
    return [_link(scene, selection, value, _definer(value)) for value in operands]


def uses(scene: Scene, selection: Selection) -> list[Link]:
    """Of its results; of an op that has none, such as a function, the uses of its arguments."""
    if (op := scene.op_of(selection)) is None:
        return []
    values = op.results or [v for region in op.regions for b in region for v in b.arguments]
    return [_link(scene, selection, value, user) for value in values for user in value.users]


def history(scene: Scene, selection: Selection) -> list[Link]:
    found = []
    for event in scene.session.lineage.history(*scene.in_trace(selection)):
        ops = Selection(after=event.after[0].id) if event.after else Selection(event.before[0].id)
        name = f"{event.step} {scene.session.names[event.step]}"
        found.append(Link(name, str(event), Position(event.step), ops))
    return found


def _definer(value: Value) -> Op:
    return value.producer or value.owner.parent  # type: ignore[return-value]


def _link(scene: Scene, selection: Selection, value: Value, op: Op) -> Link:
    text = scene.listing_of(selection)
    line = text.span(op.id).start
    target = Selection(before=op.id) if selection.after is None else Selection(after=op.id)
    return Link(text.name(value), f"{line + 1}: {text.lines[line].strip()}", scene.position, target)
