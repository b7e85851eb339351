"""Facts about an op that are worth a line of their own in its node."""

from ir.model import Op, Value

_CACHES = ("linalg.memoized_indexing_maps",)


def notes_on(op: Op) -> list[str]:
    """The class of each dimension that a pad resizes, and the marks that passes leave on ops."""
    from passes.pad.classes import dimension_classes, is_notable
    from passes.pad.widths import PAD_OPS

    notes = []
    if (op.name in PAD_OPS or is_notable(op)) and (classes := dimension_classes(op)):
        notes.append(f"dims: {', '.join(classes)}")
    names = [name for name in op.attributes if "." in name and name not in _CACHES]
    return notes + [_mark(name, op) for name in names]


def notes_on_argument(argument: Value) -> list[str]:
    """A function argument's attributes, such as `tf.aliasing_output = 1`."""
    assert not isinstance(argument.owner, Op)
    attributes = argument.owner.parent.attributes.get("arg_attrs", ())
    found = attributes[argument.index] if argument.index < len(attributes) else {}
    return [name if value is True else f"{name} = {value}" for name, value in found.items()]


def _mark(name: str, op: Op) -> str:
    text = str(op.handle.attributes[name]).partition(" : ")[0]
    return name if text == "unit" else f"{name} = {text}"
