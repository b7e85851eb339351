"""`mark-aliases`."""

from dataclasses import dataclass

from ir.errors import InputError
from ir.model import Op
from passes.aliases.marks import Marks
from passes.aliases.pairs import Pair
from passes.aliases.safety import Program
from passes.aliases.variables import callee_of
from passes.base import Pass, Rewriter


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
        for call in program.unresolved:
            for pair in _pairs(rewriter, program, call):
                rewriter.decline(f"cannot alias {pair} of @{callee_of(call)}: it has no body", call)
        for callee, calls in program.calls.items():
            marks = Marks(callee)
            try:
                for call in calls:
                    for pair in _pairs(rewriter, program, call):
                        _mark_if_safe(rewriter, program, pair, marks)
            finally:  # Also when the user steps to one of the rewrites.
                marks.write(rewriter)


def _pairs(rewriter: Rewriter, program: Program, call: Op) -> list[Pair]:
    pairs, skips = program.found[call]
    for reason in skips:
        rewriter.decline(f"cannot alias in the call of @{callee_of(call)}: {reason}", call)
    return pairs


def _mark_if_safe(rewriter: Rewriter, program: Program, pair: Pair, marks: Marks) -> None:
    callee, rival = marks.callee, marks.rival(pair)
    clash = None if rival is None else marks.describe(rival)
    if clash and rival not in marks.added:
        cause = f"in @{callee.name}, {clash}, but {pair.call.label} pairs {pair}"
        raise InputError(cause, callee.op.source)
    if not clash and pair.argument in marks.outputs:
        return
    if hazard := clash or program.hazard(pair, callee):
        rewriter.decline(f"cannot alias {pair} of @{callee.name}: {hazard}", pair.call)
        return
    message = f"marked {pair} of @{callee.name}: {pair.assign.label} replaces {pair.read.label}"
    with rewriter.rewrite(message, pair.call, callee.op):
        marks.add(pair)
