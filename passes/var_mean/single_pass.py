"""The IR that reads the data once: a shift, and the sums of `x - shift` and of its square."""

import math

from ir.types import Type, tensor_type
from passes.generic_text import Operand, generic, picking

# The shift is the mean of a leading sample, 1/k of the data or more. Whatever the data, its
# squared distance from the true mean is then at most k variances, so the final subtraction
# cancels at most log2(k) bits. f64 sums have 29 bits to spare over f32, and none over f64.
_SAMPLE_RATIO = 2**20
_SAMPLE_RATIO_F64 = 2**6

INFINITY = "%infinity = arith.constant 0x7FF0000000000000 : f64"


def widened(name: str, element: str) -> tuple[list[str], str]:
    """The line, if one is needed, that makes a value f64, and the name of that f64."""
    if element == "f64":
        return [], name
    return [f"{name}_wide = arith.extf {name} : {element} to f64"], f"{name}_wide"


def is_finite(name: str) -> list[str]:
    """Lines that define `%finite`."""
    return [
        f"%magnitude = math.absf {name} : f64",
        "%finite = arith.cmpf olt, %magnitude, %infinity : f64",
    ]


class SinglePass:
    """The MLIR that turns `%x` into `%shift`, `%moments` (two sums) and `%count`."""

    def __init__(self, data: Type, kept: list[int]) -> None:
        self.data, self.kept = data, kept
        self.reduced = [axis for axis in range(data.rank) if axis not in kept]
        self.stats = tensor_type(tuple(data.shape[axis] for axis in kept), "f64")
        self.all_axes = picking(data.rank, range(data.rank))
        self.lines: list[str] = []

    def write(self) -> str:
        sizes = [self._size(axis) for axis in range(self.data.rank)]
        dynamic = [sizes[axis] for axis in self.kept if self.data.shape[axis] is None]
        self.lines += [
            "%zero = arith.constant 0.0 : f64",
            f"%empty = tensor.empty({', '.join(dynamic)}) : {self.stats}",
            f"%zeros = linalg.fill ins(%zero : f64) outs(%empty : {self.stats}) -> {self.stats}",
        ]
        self._count("count", sizes)
        if 0 in self.data.shape:  # There is nothing to sample.
            self.lines.append(f"%shift = tensor.cast %zeros : {self.stats} to {self.stats}")
        else:
            self._shift(sizes)
        widen, wide = widened("%in0", self.data.element)
        body = [
            *widen,
            f"%d = arith.subf {wide}, %in1 : f64",
            "%square = arith.mulf %d, %d : f64",
            "%first = arith.addf %out0, %d : f64",
            "%second = arith.addf %out1, %square : f64",
            "linalg.yield %first, %second : f64, f64",
        ]
        ins = [Operand("%x", self.data, self.all_axes), self._per_group("%shift")]
        self.lines.append(generic("%moments:2", ins, [self._per_group("%zeros")] * 2, body))
        return "\n".join(self.lines)

    def _per_group(self, name: str) -> Operand:
        return Operand(name, self.stats, picking(self.data.rank, self.kept))

    def _size(self, axis: int) -> str:
        if self.data.shape[axis] is not None:
            return str(self.data.shape[axis])
        self.lines += [
            f"%axis{axis} = arith.constant {axis} : index",
            f"%size{axis} = tensor.dim %x, %axis{axis} : {self.data}",
        ]
        return f"%size{axis}"

    def _count(self, name: str, sizes: list[str]) -> None:
        """Define the number of reduced elements as an f64, 1 standing in for none."""
        static = math.prod(int(sizes[axis]) for axis in self.reduced if sizes[axis].isdigit())
        dynamic = [sizes[axis] for axis in self.reduced if not sizes[axis].isdigit()]
        if not dynamic:
            self.lines.append(f"%{name} = arith.constant {max(static, 1)}.0 : f64")
            return
        self.lines.append(f"%{name}0 = arith.constant {static} : index")
        for n, size in enumerate(dynamic):
            self.lines.append(f"%{name}{n + 1} = arith.muli %{name}{n}, {size} : index")
        self.lines += [
            f"%{name}_one = arith.constant 1 : index",
            f"%{name}_index = arith.maxsi %{name}{len(dynamic)}, %{name}_one : index",
            f"%{name}_int = arith.index_cast %{name}_index : index to i64",
            f"%{name} = arith.sitofp %{name}_int : i64 to f64",
        ]

    def _sample_sizes(self, sizes: list[str]) -> list[str]:
        ratio = _SAMPLE_RATIO_F64 if self.data.element == "f64" else _SAMPLE_RATIO
        dynamic = [axis for axis in self.reduced if self.data.shape[axis] is None]
        sample = list(sizes)
        for axis in self.reduced:
            if size := self.data.shape[axis]:
                taken = -(-size // ratio)
                sample[axis], ratio = str(taken), ratio * taken // size
        for axis in dynamic:
            share = 2 ** ((ratio.bit_length() - 1) // len(dynamic))
            sample[axis] = f"%sample_size{axis}"
            self.lines.append(
                f"%sample_size{axis} = affine.apply affine_map<()[n] -> (n ceildiv {share})>"
                f"()[{sizes[axis]}]"
            )
        return sample

    def _shift(self, sizes: list[str]) -> None:
        """The sample's mean; zero where that is not finite, so that Inf stays Inf in the sum."""
        sample = self._sample_sizes(sizes)
        single = all(sample[axis] == "1" for axis in self.reduced)
        shape = tuple(int(size) if size.isdigit() else None for size in sample)
        type = tensor_type(self.stats.shape if single else shape, self.data.element)
        offsets, strides = (", ".join(digit * len(sample)) for digit in "01")
        self.lines.append(
            f"%sample = tensor.extract_slice %x[{offsets}] [{', '.join(sample)}] [{strides}]"
            f" : {self.data} to {type}"
        )
        same = picking(len(self.kept), range(len(self.kept)))
        if single:
            source = Operand("%sample", type, same)
            body, mean = widened("%in0", type.element)
        else:
            self._count("taken", sample)
            self._sum_sample(type)
            source = Operand("%sample_sum", self.stats, same)
            body, mean = ["%mean = arith.divf %in0, %taken : f64"], "%mean"
        body += [
            *is_finite(mean),
            f"%safe = arith.select %finite, {mean}, %zero : f64",
            "linalg.yield %safe : f64",
        ]
        shift = generic("%shift", [source], [Operand("%empty", self.stats, same)], body)
        self.lines += [INFINITY, shift]

    def _sum_sample(self, type: Type) -> None:
        body, wide = widened("%in0", type.element)
        body += [f"%total = arith.addf %out0, {wide} : f64", "linalg.yield %total : f64"]
        ins = [Operand("%sample", type, self.all_axes)]
        self.lines.append(generic("%sample_sum", ins, [self._per_group("%zeros")], body))
