"""Spell out the torch ops that torch-mlir lowers wrongly, not at all, or not to linalg."""

import numpy as np

from ir.editor import Editor
from ir.errors import Unsupported
from ir.model import Op, Value
from ir.torch_ops import NORM_ARGUMENTS, SCALAR_TYPES, UNKNOWN, literal, torch_name
from passes.to_linalg.torch_formulas import FORMULAS
from passes.torch_builder import TorchBuilder, vtensor


def decompose(editor: Editor) -> None:
    for op in list(editor.root.walk()):
        name = torch_name(op)
        if name == "torch.bind_symbolic_shape":
            editor.erase(op)
        elif name in NORM_ARGUMENTS:
            _replace(editor, op, _Norm(TorchBuilder(editor, op), op).results())
        elif name == "torch.aten.scaled_dot_product_attention":
            _replace(editor, op, [_attention(TorchBuilder(editor, op), op)])
        elif name in FORMULAS and op.result.type.kind == "tensor":
            result = FORMULAS[name](TorchBuilder(editor, op), op)
            if result is not None:
                _replace(editor, op, [result])
    for op in list(editor.root.walk()):
        if op.name == "torch.symbolic_int" and not op.result.uses:
            editor.erase(op)


def _replace(editor: Editor, op: Op, values: list[Value]) -> None:
    build = TorchBuilder(editor, op)
    for old, new in zip(op.results, values, strict=False):
        if old.uses:
            editor.replace(old, build.cast(build.convert(new, old.type.element), old.type))
    if any(result.uses for result in op.results):
        raise Unsupported(f"the saved statistics of {torch_name(op)} have no lowering", op.source)
    editor.erase(op)


def _flag(op: Op, value: Value) -> bool:
    found = literal(value)
    if found is UNKNOWN:
        raise Unsupported(f"{torch_name(op)} takes a run-time flag, and has no lowering", op.source)
    return bool(found)


def _widened(build: TorchBuilder, op: Op, tensor: Value) -> Value:
    """PyTorch computes on 16-bit floats in f32, and rounds once at the end."""
    if tensor.type.kind != "tensor":
        raise Unsupported(f"{torch_name(op)} has no lowering for {tensor.type}", op.source)
    return build.convert(tensor, "f64" if tensor.type.element == "f64" else "f32")


class _Norm:
    """Batch and instance norm: `(x - mean) * rsqrt(var + eps) * weight + bias`."""

    def __init__(self, build: TorchBuilder, op: Op) -> None:
        self.build, self.op = build, op
        named = zip(NORM_ARGUMENTS[torch_name(op)], op.operands, strict=False)
        self.given = {name: value for name, value in named if literal(value) is not None}
        self.x = _widened(build, op, self.given["input"])
        self.element = self.x.type.element
        kept = (0, 1) if op.name == "torch.aten.instance_norm" else (1,)
        self.axes = [axis for axis in range(self.x.type.rank) if axis not in kept]

    def results(self) -> list[Value]:
        aten, x, given = self.build.aten, self.x, self.given
        training = "training" in given and _flag(self.op, given["training"])
        if training:
            var, mean = self._statistics()
        else:
            var, mean = self._per_channel("running_var"), self._per_channel("running_mean")
        scale = aten(
            "rsqrt", aten("add.Scalar", var, given["eps"], 1, type=var.type), type=var.type
        )
        y = aten("mul.Tensor", aten("sub.Tensor", x, mean, 1, type=x.type), scale, type=x.type)
        if "weight" in given:
            y = aten("mul.Tensor", y, self._per_channel("weight"), type=x.type)
        if "bias" in given:
            y = aten("add.Tensor", y, self._per_channel("bias"), 1, type=x.type)
        if len(self.op.results) == 1 or not training:
            return [y]
        saved = [y, self._flat(mean), self._flat(scale)]
        if len(self.op.results) == len(saved):
            return saved
        unbiased = self._unbiased(var)
        return [*saved, self._moved("running_mean", mean), self._moved("running_var", unbiased)]

    def _statistics(self) -> list[Value]:
        sizes = enumerate(self.x.type.shape)
        type = vtensor(tuple(1 if axis in self.axes else n for axis, n in sizes), self.element)
        name = "aten.var_mean.correction"
        return self.build.op(name, self.x, self.axes, 0, True, types=[type, type])

    def _per_channel(self, name: str) -> Value:
        """A vector, shaped so that it broadcasts along axis 1."""
        value = self.build.convert(self.given[name], self.element)
        for _ in range(self.x.type.rank - 2):
            type = vtensor((*value.type.shape, 1), self.element)
            value = self.build.aten("unsqueeze", value, -1, type=type)
        return value

    def _flat(self, statistic: Value) -> Value:
        type = vtensor(self.x.type.shape[1:2], self.element)
        return self.build.aten("view", statistic, [self.build.size(self.x, 1)], type=type)

    def _unbiased(self, var: Value) -> Value:
        integer = self.build.integer
        count = integer("aten.numel", self.x)
        count = integer("aten.floordiv.int", count, self.build.size(self.x, 1))
        total = self.build.aten("mul.Scalar", var, count, type=var.type)
        return self.build.aten(
            "div.Scalar", total, integer("aten.sub.int", count, 1), type=var.type
        )

    def _moved(self, name: str, statistic: Value) -> Value:
        old, new = self.build.convert(self.given[name], self.element), self._flat(statistic)
        momentum = self.given["momentum"]
        rest = self.build.aten("sub.float", 1.0, momentum, type="!torch.float")
        kept = self.build.aten("mul.Scalar", old, rest, type=old.type)
        return self.build.aten("add.Tensor", kept, new, momentum, type=new.type)


def _attention(build: TorchBuilder, op: Op) -> Value:
    """`softmax(query @ key.T * scale + mask) @ value`."""
    query, key, value = (_widened(build, op, operand) for operand in op.operands[:3])
    mask, dropout, causal, scale, grouped = op.operands[3:]
    if _flag(op, dropout):
        raise Unsupported("attention with dropout is random, and has no lowering", op.source)
    if _flag(op, grouped):
        key, value = (_repeat_heads(build, op, tensor) for tensor in (key, value))
    element = query.type.element
    *batch, keys, depth = key.type.shape
    key = build.aten("transpose.int", key, -2, -1, type=vtensor((*batch, depth, keys), element))
    type = vtensor((*op.result.type.shape[:-1], keys), element)
    scores = build.aten("matmul", query, key, type=type)
    if literal(scale) is None:
        root = build.aten("sqrt.int", build.size(query, query.type.rank - 1), type="!torch.float")
        scores = build.aten("div.Scalar", scores, root, type=type)
    else:
        scores = build.aten("mul.Scalar", scores, scale, type=type)
    if _flag(op, causal):
        visible = _causal_mask(build, scores)
        scores = build.aten("where.ScalarOther", visible, scores, -np.inf, type=type)
    if mask.type.element == "i1":
        mask = build.aten(
            "where.Scalar", mask, 0.0, -np.inf, type=vtensor(mask.type.shape, element)
        )
    if literal(mask) is not None:
        scores = build.aten("add.Tensor", scores, mask, 1, type=type)
    weights = _zero_hidden_rows(
        build, scores, build.aten("softmax.int", scores, -1, None, type=type)
    )
    return build.aten("matmul", weights, value, type=vtensor(op.result.type.shape, element))


def _repeat_heads(build: TorchBuilder, op: Op, tensor: Value) -> Value:
    *batch, heads, length, depth = tensor.type.shape
    wanted = op.operands[0].type.shape[-3]
    if not heads or not wanted:
        raise Unsupported("grouped attention needs static head counts to be lowered", op.source)
    type = vtensor((*batch, wanted, length, depth), tensor.type.element)
    axis = len(batch)
    return build.aten("repeat_interleave.self_int", tensor, wanted // heads, axis, None, type=type)


def _causal_mask(build: TorchBuilder, scores: Value) -> Value:
    rank, type = scores.type.rank, vtensor(scores.type.shape[-2:], "i1")
    sizes = [build.size(scores, rank - 2), build.size(scores, rank - 1)]
    ones = build.aten("ones", sizes, SCALAR_TYPES["i1"], None, None, None, type=type)
    return build.aten("tril", ones, 0, type=type)


def _zero_hidden_rows(build: TorchBuilder, scores: Value, weights: Value) -> Value:
    """A hidden score has weight 0, even in a row of nothing else, where softmax gives NaN."""
    shown = build.aten("ne.Scalar", scores, -np.inf, type=vtensor(scores.type.shape, "i1"))
    return build.aten("where.ScalarOther", shown, weights, 0.0, type=weights.type)
