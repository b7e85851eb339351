"""Random pads in each dialect, and what they should give, worked out element by element."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from ir.types import tensor_type
from passes.torch_builder import vtensor

FILL = 7


@dataclass(frozen=True)
class Axis:
    size: int
    low: int
    high: int
    interior: int
    size_is_dynamic: bool
    low_is_dynamic: bool
    high_is_dynamic: bool
    partner: int
    """The size of the tensor that is added afterwards, if the padded size is 1."""
    partner_is_one: bool
    partner_is_dynamic: bool

    @property
    def extent(self):
        return self.low + self.size + max(self.size - 1, 0) * self.interior + self.high

    @property
    def crops_too_much(self):
        return max(-self.low, 0) + max(-self.high, 0) > self.size

    @property
    def typed_size(self):
        return None if self.size_is_dynamic else self.size

    @property
    def typed_extent(self):
        unknown = self.size_is_dynamic or self.low_is_dynamic or self.high_is_dynamic
        return None if unknown else self.extent

    @property
    def partner_size(self):
        return self.partner if self.extent == 1 else 1 if self.partner_is_one else self.extent


def pads(dialect):
    sizes, widths, flag = st.integers(0, 5), st.integers(-4, 4), st.booleans()
    if dialect == "stablehlo":
        fields = (st.integers(0, 2), flag, st.just(False), st.just(False))
    else:
        fields = (st.just(0), flag, flag, flag)
    axes = st.builds(Axis, sizes, widths, widths, *fields, sizes, flag, flag)
    valid = axes.filter(lambda a: a.extent >= 0 if dialect == "stablehlo" else not a.crops_too_much)
    return st.lists(valid, min_size=1, max_size=4)


def numbered(shape):
    return np.arange(100, 100 + np.prod(shape), dtype=np.float32).reshape(shape)


def model(axes, fill):
    """`fill` gives the padding at an index."""
    x = numbered([axis.size for axis in axes])
    result = np.empty([axis.extent for axis in axes], np.float32)
    for index in np.ndindex(result.shape):
        steps = [divmod(i - a.low, a.interior + 1) for i, a in zip(index, axes, strict=True)]
        inside = all(0 <= i < a.size and not rest for (i, rest), a in zip(steps, axes, strict=True))
        result[index] = x[tuple(i for i, _ in steps)] if inside else fill(index)
    return x, result


def _widths(axes):
    """Each width's name, value and whether it is an argument."""
    for n, axis in enumerate(axes):
        yield f"%low{n}", axis.low, axis.low_is_dynamic
        yield f"%high{n}", axis.high, axis.high_is_dynamic


def _width_arguments(axes, type):
    dynamic = [(name, value) for name, value, is_dynamic in _widths(axes) if is_dynamic]
    return "".join(f", {name}: {type}" for name, _ in dynamic), [np.array(v) for _, v in dynamic]


def _types(axes, make):
    return (make(tuple(getattr(a, f) for a in axes), "f32") for f in ("typed_size", "typed_extent"))


def tensor_program(axes):
    """Pads with its own last index. Gives the text, the inputs and the result."""
    source, result = _types(axes, tensor_type)
    arguments, widths = _width_arguments(axes, "index")
    spelled = [name if dynamic else str(value) for name, value, dynamic in _widths(axes)]
    text = f"""
    func.func @f(%x: {source}{arguments}) -> {result} {{
      %y = tensor.pad %x low[{", ".join(spelled[0::2])}] high[{", ".join(spelled[1::2])}] {{
      ^bb0({", ".join(f"%i{n}: index" for n in range(len(axes)))}):
        %whole = arith.index_cast %i{len(axes) - 1} : index to i32
        %fill = arith.sitofp %whole : i32 to f32
        tensor.yield %fill : f32
      }} : {source} to {result}
      return %y : {result}
    }}"""
    x, expected = model(axes, lambda index: index[-1])
    return text, [x, *widths], expected


def stablehlo_program(axes):
    source, result = _types(axes, tensor_type)
    low, high, interior = ([getattr(a, name) for a in axes] for name in ("low", "high", "interior"))
    text = f"""
    func.func @f(%x: {source}) -> {result} {{
      %fill = stablehlo.constant dense<{FILL}.0> : tensor<f32>
      %y = stablehlo.pad %x, %fill, low = {low}, high = {high}, interior = {interior} : ({source}, tensor<f32>) -> {result}
      return %y : {result}
    }}"""
    x, expected = model(axes, lambda index: FILL)
    return text, [x], expected


def torch_program(axes):
    """Pads, then adds a tensor; either may have to be broadcast."""
    source, padded = _types(axes, vtensor)
    partner = vtensor(tuple(None if a.partner_is_dynamic else a.partner_size for a in axes), "f32")
    result = vtensor((None,) * len(axes), "f32")
    arguments, widths = _width_arguments(axes, "!torch.int")
    constants = [
        f"{name} = torch.constant.int {n}" for name, n, dynamic in _widths(axes) if not dynamic
    ]
    names = ", ".join(f"%low{n}, %high{n}" for n in reversed(range(len(axes))))
    text = f"""
    func.func @f(%x: {source}, %other: {partner}{arguments}) -> {result} {{
      {" ".join(constants)}
      %one = torch.constant.int 1
      %fill = torch.constant.float {FILL}.0
      %widths = torch.prim.ListConstruct {names} : ({", ".join(["!torch.int"] * 2 * len(axes))}) -> !torch.list<int>
      %y = torch.aten.constant_pad_nd %x, %widths, %fill : {source}, !torch.list<int>, !torch.float -> {padded}
      %sum = torch.aten.add.Tensor %y, %other, %one : {padded}, {partner}, !torch.int -> {result}
      return %sum : {result}
    }}"""
    x, expected = model(axes, lambda index: FILL)
    other = numbered([axis.partner_size for axis in axes]) * 1000
    return text, [x, other, *widths], expected + other


PROGRAMS = {"tensor": tensor_program, "stablehlo": stablehlo_program, "torch": torch_program}
