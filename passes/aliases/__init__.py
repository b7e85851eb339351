"""`mark-aliases`."""

from dataclasses import dataclass

from ir.errors import InputError
from ir.functions import Function
from passes.aliases.pairs import Pair
from passes.aliases.safety import Program
from passes.base import Pass, Rewriter

MARK = "tf.aliasing_output"


@dataclass(frozen=True)
class MarkAliases(Pass):
    """Let a function write its result over an argument that the result will replace anyway.

    Where a variable is read, passed in, and assigned a result,

        %old = util.global.load @w
        %new = func.call @step(%old)
        util.global.store %new, @w

    the argument is marked with that result's number:

        func.func @step(%w: tensor<8xf32> {tf.aliasing_output = 0 : i64})
    """

    name = "mark-aliases"

    def run(self, rewriter: Rewriter) -> None:
        if rewriter.start.dialects.isdisjoint({"tf", "util", "ml_program"}):
            return
        program = Program(rewriter.root)
        for name, calls in program.calls.items():
            callee = program.functions.get(name)
            given = _marks(callee)
            for call in calls:
                pairs, skips = program.found[call]
                for reason in skips:
                    rewriter.decline(f"cannot alias in the call of @{name}: {reason}", call)
                for pair in pairs:
                    if callee is None:
                        rewriter.decline(f"cannot alias {pair} of @{name}: it has no body", call)
                    elif clash := _clash(given, pair):
                        cause = f"in @{name}, {clash}, but {call.label} pairs {pair}"
                        raise InputError(cause, callee.op.source)
                    else:
                        _mark_if_safe(rewriter, program, pair, callee)


def _mark_if_safe(rewriter: Rewriter, program: Program, pair: Pair, callee: Function) -> None:
    marks = _marks(callee)
    if marks.get(pair.argument) == pair.output:
        return
    if hazard := _clash(marks, pair) or program.hazard(pair, callee):
        rewriter.decline(f"cannot alias {pair} of @{callee.name}: {hazard}", pair.call)
        return
    message = f"marked {pair} of @{callee.name}: {pair.assign.label} replaces {pair.read.label}"
    with rewriter.rewrite(message, pair.call, callee.op):
        rewriter.set_attribute(callee.op, "arg_attrs", _with_mark(callee, pair))


def _marks(callee: Function | None) -> dict[int, object]:
    """The output that each marked argument is aliased with."""
    arguments = enumerate(callee.op.attributes.get("arg_attrs", ()) if callee else ())
    return {argument: attributes[MARK] for argument, attributes in arguments if MARK in attributes}


def _clash(marks: dict[int, object], pair: Pair) -> str | None:
    for argument, output in marks.items():
        if (argument == pair.argument) != (output == pair.output):
            return f"argument {argument} is already marked {MARK} = {output}"
    return None


def _with_mark(callee: Function, pair: Pair) -> str:
    """The function's `arg_attrs` with the mark added."""
    existing = callee.op.handle.attributes.get("arg_attrs")
    texts = list(map(str, existing or ["{}"] * len(callee.op.body.arguments)))
    entries = [texts[pair.argument][1:-1], f"{MARK} = {pair.output} : i64"]
    texts[pair.argument] = f"{{{', '.join(filter(None, entries))}}}"
    return f"[{', '.join(texts)}]"
