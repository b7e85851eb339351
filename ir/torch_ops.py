"""Read the torch dialect, where every argument of an op, even an axis, is an SSA value."""

from typing import Any

from ir.model import Op, Value

UNKNOWN: Any = object()
"""What `literal` gives for a value that is known only at run time."""


def torch_name(op: Op) -> str:
    """The op's name. One that the dialect lacks is exported as `torch.operator "NAME"`."""
    return str(op.attributes["name"]) if op.name == "torch.operator" else op.name


def literal(value: Value) -> Any:
    """The number, string or None that a `torch.constant.*` op gives, or else `UNKNOWN`."""
    if value.type.text == "!torch.none":
        return None
    producer = value.producer
    if producer is None or not producer.name.startswith("torch.constant."):
        return UNKNOWN
    return producer.attributes["value"]


def list_items(value: Value) -> list[Value] | None:
    """The items of a list, as it is built. One of `LIST_MUTATORS` may change them later."""
    producer = value.producer
    if producer is None or producer.name != "torch.prim.ListConstruct":
        return None
    return list(producer.operands)


def aten_ops(names: str) -> frozenset[str]:
    return frozenset(f"torch.aten.{name}" for name in names.split())


LIST_MUTATORS = aten_ops("append.t insert.t _set_item.t")
BROADCASTING_OPS = aten_ops("""
    add.Tensor sub.Tensor rsub.Tensor mul.Tensor div.Tensor div.Tensor_mode floor_divide
    remainder.Tensor fmod.Tensor pow.Tensor_Tensor atan2 maximum minimum max.other min.other
    eq.Tensor ne.Tensor lt.Tensor le.Tensor gt.Tensor ge.Tensor logical_and logical_or logical_xor
    bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor __and__.Tensor __or__.Tensor
    bitwise_left_shift.Tensor bitwise_right_shift.Tensor where.self where.ScalarSelf
    where.ScalarOther masked_fill.Scalar masked_fill.Tensor lerp.Tensor lerp.Scalar addcmul addcdiv
    clamp.Tensor clamp_min.Tensor clamp_max.Tensor copysign.Tensor fmax fmin logaddexp
""")

_STATISTICS = ("running_mean", "running_var")
_TRAINING = ("training", "momentum", "eps")
_AFFINE = ("input", "weight", "bias")

NORM_ARGUMENTS = {
    "torch.aten.batch_norm": (*_AFFINE, *_STATISTICS, *_TRAINING),
    "torch.aten.instance_norm": (*_AFFINE, *_STATISTICS, *_TRAINING),
    "torch.aten.native_batch_norm": (*_AFFINE, *_STATISTICS, *_TRAINING),
    "torch.aten._native_batch_norm_legit_functional": (*_AFFINE, *_STATISTICS, *_TRAINING),
    "torch.aten._native_batch_norm_legit.no_stats": (*_AFFINE, *_TRAINING),
    "torch.aten._native_batch_norm_legit_no_training": (*_AFFINE, *_STATISTICS, "momentum", "eps"),
}
"""PyTorch spells batch normalisation in many ways. These are the arguments of each."""

SCALAR_TYPES = {
    "ui8": 0,
    "si8": 1,
    "si16": 2,
    "si32": 3,
    "si64": 4,
    "f16": 5,
    "f32": 6,
    "f64": 7,
    "i1": 11,
    "bf16": 15,
}
"""The number by which a `dtype` argument names each element type."""
