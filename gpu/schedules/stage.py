"""One kernel's share of a reduction: all of it, or partial results for a finishing kernel."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from gpu.codegen.combiners import Combiner
from gpu.codegen.elements import load, storage_type, store, value_type
from gpu.codegen.prelude import helpers_for
from gpu.codegen.reduction import Operand, Reduction
from gpu.plan import Kernel, Launch, Pointer, row_major
from gpu.recorder import Recorder
from gpu.schedules.loops import Loops, extent, offset, reshaped
from ir.types import dtype_of, parse_type


@dataclass(frozen=True)
class Accumulator:
    """A short run of terms is combined by `partial`, and the runs by `total`.

    Narrow floats run in f32, and a float sum's total is f64, so error does not grow with length.
    """

    partial: Combiner
    total: Combiner

    @classmethod
    def of(cls, combiner: Combiner) -> "Accumulator":
        type = parse_type(combiner.element)
        partial = Combiner(combiner.name, "f32") if type.is_float and type.bits < 32 else combiner
        total = Combiner(combiner.name, "f64") if combiner.name == "arith.addf" else partial
        return cls(partial, total)


class Stage:
    """The loops `kept` number the kernel's results, and it combines over the rest.

    If the work is cut into several `splits`, or a reduced loop is kept, the results are partial.
    They go to scratch memory, from which `finishing` is the reduction that remains.
    """

    def __init__(
        self, reduction: Reduction, recorder: Recorder, kept: Loops, splits: int = 1
    ) -> None:
        self.reduction = reduction
        self.recorder = recorder
        self.kept = kept
        self.splits = splits
        self.accumulators = [Accumulator.of(combiner) for combiner in reduction.combiners]
        self.is_partial = splits > 1 or any(loop in reduction.reduced for loop in kept)
        self.outputs = reduction.outputs
        if self.is_partial:
            self.outputs = tuple(self._scratch(a.total.element) for a in self.accumulators)

    def read(self, input: int, place: str) -> str:
        """The value of an input's element, given the C expression for it in memory."""
        return load(self.reduction.inputs[input].element, place)

    def terms(self, values: Sequence[str], prefix: str = "") -> tuple[list[str], list[str]]:
        """From an expression for each input: statements, and the name of each output's term."""
        names = [f"{prefix}x{position}" for position in range(len(values))]
        loads = [
            f"const {value_type(operand.element)} {name} = {value};"
            for operand, name, value in zip(self.reduction.inputs, names, values, strict=True)
        ]
        lines, terms = self.reduction.terms(names, f"{prefix}v")
        return loads + lines, terms

    def write(self, totals: Sequence[str], *ranges: tuple[Loops, str]) -> list[str]:
        """Statements that store one result of each output. `ranges` cover the kept loops."""
        lines = []
        for k, (output, total) in enumerate(zip(self.outputs, totals, strict=True)):
            place = offset(output, *ranges)
            if self.is_partial:
                part = f"split * {extent(self.reduction, self.kept)} + " if self.splits > 1 else ""
                lines.append(f"out{k}[{part}{place}] = {store(output.element, total)};")
                continue
            init, combiner = self.reduction.inits[k], self.accumulators[k].total
            pointer = f"out{k}" if init == output else f"init{k}"
            start = load(init.element, f"{pointer}[{offset(init, *ranges)}]")
            lines += [
                f"const {value_type(combiner.element)} start{k} = {start};",
                f"const {value_type(output.element)} result{k} = "
                f"{combiner.combine(f'start{k}', total)};",
                f"out{k}[{place}] = {store(output.element, f'result{k}')};",
            ]
        return lines

    def launch(
        self, summary: str, body: list[str], grid: int, block: int = 1, helpers: Sequence[str] = ()
    ) -> None:
        name, target = self.reduction.name, self.recorder.target
        parameters = self._parameters()
        declared = [
            f"{'const ' * (pointer.access == 'read')}{storage_type(element)} *__restrict__ {label}"
            for label, (pointer, element) in parameters.items()
        ]
        if target == "cuda":
            head = f'extern "C" __global__ void {name}({", ".join(declared)}) {{'
        else:
            head = f"static void {name}({', '.join(declared)}, long long task) {{"
        source = _indented([f"// {summary}", head, *body, "}"])
        kernel = Kernel(name, source, grid, block, (*helpers_for(source, target), *helpers))
        pointers = tuple(pointer for pointer, _ in parameters.values())
        self.recorder.launch(Launch(kernel, pointers, self.reduction.label, self.reduction.op_id))

    def finishing(self) -> Reduction:
        """Combine the partial results. Its last loop runs over the splits."""
        whole = self.reduction
        sizes = self.outputs[0].view.shape

        def over_splits(operand: Operand) -> Operand:
            return reshaped(operand, sizes, (*operand.view.strides, 0))

        return dataclasses.replace(
            whole,
            name=f"{whole.name}_finish",
            sizes=sizes,
            reduced=(*whole.reduced, len(whole.sizes)),
            inputs=self.outputs,
            inits=tuple(map(over_splits, whole.inits)),
            outputs=tuple(map(over_splits, whole.outputs)),
            combiners=tuple(accumulator.total for accumulator in self.accumulators),
            terms=lambda values, prefix: ([], list(values)),
            is_product=False,
        )

    def _scratch(self, element: str) -> Operand:
        shape = (self.splits, *(self.reduction.sizes[loop] for loop in self.kept))
        loops = len(self.reduction.sizes)
        sizes, strides = [1] * (loops + 1), [0] * (loops + 1)
        for loop, size, stride in zip((loops, *self.kept), shape, row_major(shape), strict=True):
            sizes[loop], strides[loop] = size, stride
        dense = Operand(self.recorder.allocate(shape, dtype_of(element)), element)
        return reshaped(dense, sizes, strides)

    def _parameters(self) -> dict[str, tuple[Pointer, str]]:
        inputs = enumerate(self.reduction.inputs)
        found = {f"in{n}": (Pointer(operand.view), operand.element) for n, operand in inputs}
        for k, (init, output) in enumerate(zip(self.reduction.inits, self.outputs, strict=True)):
            if not self.is_partial and init != output:
                found[f"init{k}"] = Pointer(init.view), init.element
            pointer = Pointer(output.view, "update" if init == output else "write")
            found[f"out{k}"] = pointer, output.element
        return found


def _indented(lines: Sequence[str]) -> str:
    depth, result = 0, []
    for line in lines:
        depth -= line.startswith("}")
        result.append("  " * depth + line)
        depth += line.endswith("{")
    return "\n".join(result) + "\n"
