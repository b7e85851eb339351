"""Follow a function from one snapshot to another."""

import re
from contextlib import suppress
from functools import cached_property

from ir.errors import Unsupported
from ir.functions import FUNCTION_OPS, Function, entry_points, functions
from ir.snapshot import Snapshot
from passes.to_linalg import needs_lowering, runnable

_SYMBOL = re.compile(r'@(?:"((?:[^"\\]|\\.)*)"|([\w$.]+))')


def interpretable(snapshot: Snapshot) -> Snapshot:
    """The module with IREE's extra linalg ops spelled out, which is how the reference runs them.

    A framework's ops are never lowered for this: their lowering would then check itself.
    """
    with suppress(Unsupported):
        return snapshot if needs_lowering(snapshot) else runnable(snapshot)
    return snapshot


class Version:
    """The functions of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot = interpretable(snapshot)
        self.functions = {f.name: f for f in reversed(functions(snapshot.root))}
        self.entries = [function.name for function in entry_points(snapshot.root)]

    def successor_of(self, function: Function, earlier: "Version") -> Function | None:
        """The function of that name. Failing that, one sole entry point follows another."""
        if function.name in self.functions:
            return self.functions[function.name]
        if earlier.entries == [function.name] and len(self.entries) == 1:
            return self.functions[self.entries[0]]
        if not function.is_public:
            raise Unsupported(f"the private @{function.name} is gone", function.op.source)
        for op in self.snapshot.ops:
            if function.name in (op.attributes.get(key) for key in ("sym_name", "export_name")):
                raise Unsupported(f"{op.name} cannot be run", op.source)
        return None

    def has_same_code(self, name: str, other: "Version") -> bool:
        """Whether a function, all that it calls and all the globals read the same in both."""
        pending, seen = ["", name], {"", name}
        while pending:
            symbol = pending.pop()
            text = self._texts.get(symbol, "")
            if text != other._texts.get(symbol, "") or "dense_resource" in text:
                return False
            mentioned = {quoted or plain for quoted, plain in _SYMBOL.findall(text)} - seen
            pending += mentioned
            seen |= mentioned
        return True

    @cached_property
    def _texts(self) -> dict[str, str]:
        """Each function's text by name; everything else under the empty name."""
        texts: dict[str, list[str]] = {}
        for op in self.snapshot.root.body.ops:
            name = op.attributes["sym_name"] if op.name in FUNCTION_OPS else ""
            text = op.handle.get_asm(use_local_scope=True, assume_verified=True)
            texts.setdefault(name, []).append(text)
        return {name: "\n".join(parts) for name, parts in texts.items()}
