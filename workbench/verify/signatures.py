"""Whether two versions of a function take and give the same things.

A tensor, a buffer and a framework's tensor are all the same thing here, and so are signed and
unsigned integers: lowerings change those as a matter of course.
"""

from ir.compare import is_integer
from ir.errors import Unsupported
from ir.functions import Function
from ir.inputs.cases import input_types
from ir.types import Type
from workbench.verify.trials import Outputs

_DEMOTIONS = {("f64", "f32"), ("i64", "i32"), ("ui64", "ui32"), ("si64", "si32")}


def refuse_demoted(before: Function, after: Function) -> None:
    """IREE cuts 64-bit types to 32 bits on purpose. That is another program, not a wrong one."""
    old, new = _interface(before), _interface(after)
    if len(old) == len(new):
        changed = [(was, now) for was, now in zip(old, new, strict=True) if not _accepts(now, was)]
        if changed and all(_is_demotion(was, now) for was, now in changed):
            was, now = changed[0]
            raise Unsupported(f"{was} is demoted to {now}, so no results compare", after.op.source)


def _interface(function: Function) -> list[Type]:
    results = function.op.regions[0][-1].terminator.operands
    types = [*input_types(function), *(value.type for value in results)]
    return [type for type in types if type.kind != "other"]


def _is_demotion(was: Type, now: Type) -> bool:
    return was.shape == now.shape and (was.element, now.element) in _DEMOTIONS


def parameter_change(before: Function, after: Function) -> str | None:
    """How the parameters differ, if they do."""
    old, new = input_types(before), input_types(after)
    if len(new) > len(old) and all(type.kind == "memref" for type in new[len(old) :]):
        cause = f"@{after.name} now takes extra buffers, a calling convention that is not followed"
        raise Unsupported(cause, after.op.source)
    if len(new) != len(old):
        return f"it took {len(old)} arguments and now takes {len(new)}"
    for position, (was, now) in enumerate(zip(old, new, strict=True)):
        if now.kind == "other" and after.parameters[position].value.uses:
            raise Unsupported(f"an argument of type {now} cannot be made", after.op.source)
        if now.kind != "other" and not _accepts(now, was):
            return f"argument {position} was {was} and is now {now}"
    return None


def output_change(expected: Outputs, actual: Outputs) -> str | None:
    """How the outputs differ in number, shape or type, if they do."""
    old, new = (sum(name.startswith("result") for name in run) for run in (expected, actual))
    if old != new:
        return f"it gave {old} results and now gives {new}"
    for name in expected.keys() & actual.keys():
        was, now = expected[name].values, actual[name].values
        if was.shape != now.shape:
            return f"{name} had the shape {list(was.shape)} and now has {list(now.shape)}"
        is_same_width = is_integer(was) and is_integer(now) and was.itemsize == now.itemsize
        if was.dtype != now.dtype and not is_same_width:
            return f"{name} was {was.dtype} and is now {now.dtype}"
    return None


def _accepts(now: Type, was: Type) -> bool:
    is_same_width = now.is_integer and was.is_integer and now.bits == was.bits
    return (
        (now.element == was.element or is_same_width)
        and now.rank == was.rank
        and all(new in (old, None) for new, old in zip(now.shape, was.shape, strict=True))
    )
