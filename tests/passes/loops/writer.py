"""Write random integer programs, whose results are exact in any order of evaluation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tensor:
    """A size is a number, or the name of the value that holds it."""

    name: str
    sizes: tuple

    @property
    def type(self):
        return (
            "tensor<"
            + "".join(f"{s}x" if isinstance(s, int) else "?x" for s in self.sizes)
            + "i32>"
        )


def listed(items):
    return ", ".join(map(str, items))


class Writer:
    """Collects the lines of one function. `shapes` are the sizes to call it with."""

    def __init__(self, random):
        self.random = random
        self.lines = []
        self.arguments = []
        self.shapes = []
        self.known = {}
        self.count = 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def op(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def value(self, size):
        return self.op(f"arith.constant {size} : index") if isinstance(size, int) else size

    def argument(self, sizes):
        self.arguments.append(Tensor(self.name(), tuple(sizes)))
        self.shapes.append([self.known.get(size, size) for size in sizes])
        return self.arguments[-1]

    def dynamic(self, size, tensor=None, axis=0):
        """A value that is `size` at run time."""
        if tensor is None:
            self.known["?"] = size
            tensor = self.argument(["?"])
        name = self.op(f"tensor.dim {tensor.name}, {self.value(axis)} : {tensor.type}")
        self.known[name] = size
        return name

    def empty(self, sizes):
        dynamic = listed(size for size in sizes if isinstance(size, str))
        return Tensor(self.op(f"tensor.empty({dynamic}) : {Tensor('', sizes).type}"), tuple(sizes))

    def fill(self, sizes, attributes=""):
        three, empty = self.op("arith.constant 3 : i32"), self.empty(sizes)
        text = f"linalg.fill {attributes} ins({three} : i32) outs({empty.name} : {empty.type})"
        return Tensor(self.op(f"{text} -> {empty.type}"), empty.sizes)

    def generic(self, loops, inputs, inits, *, reads_init=False, attributes=""):
        """`inputs` and `inits` pair a tensor with its index per axis: a loop, or an expression."""
        dims = listed(f"d{loop}" for loop in range(loops))
        maps = listed(
            f"affine_map<({dims}) -> ({listed(f'd{i}' if isinstance(i, int) else i for i in indices)})>"
            for _, indices in inputs + inits
        )
        kinds = listed(
            '"parallel"' if loop in inits[0][1] else '"reduction"' for loop in range(loops)
        )
        name, elements = self.name(), [self.name() for _ in inputs + inits]
        types = listed(tensor.type for tensor, _ in inits)
        ins = f"ins({listed(t.name for t, _ in inputs)} : {listed(t.type for t, _ in inputs)})"
        self.lines += [
            f"{name}:{len(inits)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {ins} "
            f"outs({listed(t.name for t, _ in inits)} : {types}) {attributes and 'attrs = ' + attributes} {{",
            f"^bb0({listed(f'{element}: i32' for element in elements)}):",
        ]
        results = []
        for old in elements[len(inputs) :]:
            total = self._mix(loops, elements[: len(inputs)])
            accumulates = reads_init or "reduction" in kinds
            results.append(self.op(f"arith.addi {old}, {total} : i32") if accumulates else total)
        self.lines.append(
            f"linalg.yield {listed(results)} : {listed('i32' for _ in results)} }} -> ({types})"
        )
        return [Tensor(f"{name}#{number}", t.sizes) for number, (t, _) in enumerate(inits)]

    def _mix(self, loops, elements):
        if loops and self.random.random() < 0.3:
            index = self.op(f"linalg.index {self.random.randrange(loops)} : index")
            elements = [*elements, self.op(f"arith.index_cast {index} : index to i32")]
        factor = total = self.op(f"arith.constant {self.random.choice([3, 5, 7])} : i32")
        for element in elements:
            total = self.op(
                f"arith.addi {self.op(f'arith.muli {total}, {factor} : i32')}, {element} : i32"
            )
        return total

    def function(self, results):
        arguments = listed(f"{tensor.name}: {tensor.type}" for tensor in self.arguments)
        types = listed(tensor.type for tensor in results)
        ending = f"return {listed(tensor.name for tensor in results)} : {types}"
        return "\n".join(
            [f"func.func @random({arguments}) -> ({types}) {{", *self.lines, ending, "}"]
        )
