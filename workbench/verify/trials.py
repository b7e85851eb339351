"""Run functions on one case, and keep what they gave for as long as memory allows."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from cachetools import LRUCache

from ir import reference
from ir.functions import Function
from ir.inputs.cases import Case, input_types
from ir.model import Op
from ir.types import Array

_MEMORY_BYTES = 300_000_000
_BYTES_PER_ENTRY = 1000
_Kept = TypeVar("_Kept", bound=Mapping[Any, Any])


@dataclass(frozen=True)
class Output:
    """`unset` marks the elements that were never written, if there are any."""

    values: Array
    unset: Array | None = None

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    @property
    def has_numbers(self) -> bool:
        """Whether there is anything to compare: an element that is set, and not NaN."""
        numbers = self.values == self.values
        return bool((numbers if self.unset is None else numbers & ~self.unset).any())


Outputs = dict[str, Output]
"""By name: `result 0`, `argument 1`, `global @name`, `check 0`."""


class Memory:
    """Results of runs. Those used longest ago make way for new ones."""

    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, Any] = LRUCache(_MEMORY_BYTES, _size)

    def recall(self, key: Hashable, compute: Callable[[], _Kept]) -> _Kept:
        found: _Kept | None = self._kept.get(key)
        if found is None:
            found = compute()
            if _size(found) <= _MEMORY_BYTES:
                self._kept[key] = found
        return found


def _size(arrays: Mapping[Any, Any]) -> int:
    return _BYTES_PER_ENTRY + sum(int(array.nbytes) for array in arrays.values())


class Trial:
    """One case. While this object lives, so do its inputs and its plain runs."""

    def __init__(self, case: Case, memory: Memory) -> None:
        self.case = case
        self.memory = memory
        self._runs: dict[Hashable, Outputs] = {}

    @cached_property
    def inputs(self) -> list[Array]:
        return self.case.arrays()

    def inputs_for(self, function: Function) -> list[Array]:
        """A lowering may hold the same integers signed instead of unsigned."""
        return [
            array if type.kind == "other" else array.view(type.dtype)
            for array, type in zip(self.inputs, input_types(function), strict=True)
        ]

    def outputs(self, function: Function, *, wide: bool = False) -> Outputs:
        key = (self.case, function, wide)
        if key not in self._runs:
            self._runs[key] = self.memory.recall(key, lambda: self.run(function, wide=wide))
        return self._runs[key]

    def run(self, function: Function, *, wide: bool = False, around: Any = None) -> Outputs:
        """Run afresh. What a `check.expect_*` op looks at counts as an output."""
        checked: list[Output] = []

        def observe(op: Op, operands: list[Any], results: list[Any]) -> None:
            if op.name.startswith("check.expect"):
                checked.append(Output(next(x for x in operands if x is not None).copy()))

        # Unobserved, loops run in lanes sooner. A check may stand in any function that is called.
        module = [function.op, *function.op.ancestors()][-1]
        observer = observe if any(op.dialect == "check" for op in module.walk()) else None
        inputs, calls = self.inputs_for(function), self.case.calls
        execution = reference.run(
            function, inputs, wide=wide, observer=observer, around=around, calls=calls
        )
        outputs = map(Output, execution.outputs, execution.unset)
        named = dict(zip(execution.names, outputs, strict=True))
        return named | {f"check {number}": output for number, output in enumerate(checked)}
