"""Write a function on tensors, naming axes by letters as einsum does."""

import math
from typing import NamedTuple

from ir.types import Type, tensor_type
from passes.generic_text import Operand, generic, picking


class Tensor(NamedTuple):
    name: str
    axes: str
    type: Type


class Builder:
    """`sizes` gives each letter's size. A dynamic size is None."""

    def __init__(self, element: str, **sizes: int | None) -> None:
        self.element, self.sizes = element, sizes
        self._arguments: list[Tensor] = []
        self._lines: list[str] = []

    def tensor(self, axes: str, element: str | None = None, name: str = "") -> Tensor:
        type = tensor_type(tuple(self.sizes[axis] for axis in axes), element or self.element)
        return Tensor(name or f"%v{len(self._lines)}", axes, type)

    def argument(self, axes: str, element: str | None = None) -> Tensor:
        self._arguments.append(self.tensor(axes, element, f"%arg{len(self._arguments)}"))
        return self._arguments[-1]

    def emit(self, text: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {text}")
        return name

    def constant(self, value: float, element: str | None = None) -> str:
        element = element or self.element
        if value == -math.inf:
            text = {"f16": "0xFC00", "bf16": "0xFF80", "f32": "0xFF800000"}.get(element)
            return self.emit(f"arith.constant {text or '0xFFF0000000000000'} : {element}")
        text = str(int(value)) if element.startswith("i") else f"{value:.9e}"
        return self.emit(f"arith.constant {text} : {element}")

    def empty(self, axes: str, element: str | None = None) -> Tensor:
        dynamic = ", ".join(self._size_of(axis) for axis in axes if self.sizes[axis] is None)
        empty = self.tensor(axes, element)
        self.emit(f"tensor.empty({dynamic}) : {empty.type}")
        return empty

    def filled(self, axes: str, value: float, element: str | None = None) -> Tensor:
        empty, scalar = self.empty(axes, element), self.constant(value, element)
        ins = f"ins({scalar} : {empty.type.element})"
        name = self.emit(f"linalg.fill {ins} outs({empty.name} : {empty.type}) -> {empty.type}")
        return empty._replace(name=name)

    def named(self, op: str, inputs: list[Tensor], init: Tensor) -> Tensor:
        names = ", ".join(tensor.name for tensor in inputs)
        types = ", ".join(tensor.type.text for tensor in inputs)
        text = f"{op} ins({names} : {types}) outs({init.name} : {init.type}) -> {init.type}"
        return init._replace(name=self.emit(text))

    def generic(self, inputs: list[Tensor], inits: list[Tensor], body: list[str]) -> list[Tensor]:
        loops = list(dict.fromkeys("".join(tensor.axes for tensor in inits + inputs)))
        operands = [
            Operand(tensor.name, tensor.type, picking(len(loops), map(loops.index, tensor.axes)))
            for tensor in inputs + inits
        ]
        names = [f"%v{len(self._lines)}_{number}" for number in range(len(inits))]
        ins, outs = operands[: len(inputs)], operands[len(inputs) :]
        self._lines.append(generic(", ".join(names), ins, outs, body))
        return [init._replace(name=name) for init, name in zip(inits, names, strict=True)]

    def map(self, inputs: list[Tensor], *steps: str, into: Tensor | None = None) -> Tensor:
        """Each step is an op without its result, `%s0`, `%s1`, …; the last one is yielded."""
        into = into or self.empty(max((tensor.axes for tensor in inputs), key=len))
        typed = (step if ":" in step else f"{step} : {into.type.element}" for step in steps)
        body = [f"%s{number} = {step}" for number, step in enumerate(typed)]
        ending = f"linalg.yield %s{len(steps) - 1} : {into.type.element}"
        return self.generic(inputs, [into], [*body, ending])[0]

    def sum(self, inputs: list[Tensor], axes: str, *steps: str) -> Tensor:
        term = f"%s{len(steps) - 1}" if steps else "%in0"
        return self.map(inputs, *steps, f"arith.addf %out0, {term}", into=self.filled(axes, 0))

    def mean(self, inputs: list[Tensor], axes: str, *steps: str) -> Tensor:
        count = math.prod(self.sizes[axis] or 0 for axis in inputs[0].axes if axis not in axes)
        total = self.sum(inputs, axes, *steps)
        return self.map([total], f"arith.divf %in0, {self.constant(count)}")

    def finish(self, *results: Tensor) -> str:
        arguments = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in self._arguments)
        names = ", ".join(tensor.name for tensor in results)
        types = ", ".join(tensor.type.text for tensor in results)
        body = "\n".join(self._lines)
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}"

    def _size_of(self, axis: str) -> str:
        holder = next(tensor for tensor in self._arguments if axis in tensor.axes)
        position = self.constant(holder.axes.index(axis), "index")
        return self.emit(f"tensor.dim {holder.name}, {position} : {holder.type}")
