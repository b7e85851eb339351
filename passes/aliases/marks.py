"""The aliasing marks on one function's arguments."""

from collections import defaultdict

from ir.editor import Editor
from ir.functions import Function
from passes.aliases.pairs import Pair

MARK = "tf.aliasing_output"


class Marks:
    """One attribute holds the marks of all arguments, so new ones are written in one go."""

    def __init__(self, callee: Function) -> None:
        self.callee = callee
        self.outputs: dict[int, object] = {}
        """The output that each marked argument is aliased with."""
        self.added: set[int] = set()
        self._arguments: dict[str, list[int]] = defaultdict(list)
        for argument, attributes in enumerate(callee.op.attributes.get("arg_attrs", ())):
            if MARK in attributes:
                self._note(argument, attributes[MARK])

    def _note(self, argument: int, output: object) -> None:
        self.outputs[argument] = output
        self._arguments[repr(output)].append(argument)

    def rival(self, pair: Pair) -> int | None:
        """The argument whose mark disagrees with `pair`, if there is one."""
        if repr(self.outputs.get(pair.argument, pair.output)) != repr(pair.output):
            return pair.argument
        return next((n for n in self._arguments[repr(pair.output)] if n != pair.argument), None)

    def describe(self, argument: int) -> str:
        return f"argument {argument} is already marked {MARK} = {self.outputs[argument]!r}"

    def add(self, pair: Pair) -> None:
        self._note(pair.argument, pair.output)
        self.added.add(pair.argument)

    def write(self, editor: Editor) -> None:
        if not self.added:
            return
        function = self.callee.op
        existing = function.handle.attributes.get("arg_attrs")
        texts = list(map(str, existing or ["{}"] * len(function.body.arguments)))
        for argument in self.added:
            entries = [texts[argument][1:-1], f"{MARK} = {self.outputs[argument]} : i64"]
            texts[argument] = f"{{{', '.join(filter(None, entries))}}}"
        editor.set_attribute(function, "arg_attrs", f"[{', '.join(texts)}]")
