"""Torch's constants, lists (held as tuples), arithmetic on sizes, and control flow."""

import math
import operator
from typing import Any

import numpy as np

from ir.errors import Fault
from ir.reference.frontends.dialect import Call, Dialect, aten, torch


@torch.op("constant.int constant.float constant.bool constant.str constant.device constant.number")
@torch.op("vtensor.literal")
def _constant(call: Call) -> Any:
    return call["value"]


@torch.op("runtime.assert")
def _assert(call: Call, holds: bool) -> None:
    if not holds:
        raise Fault(f"assertion failed: {call['message']}")


@aten.pure("_assert_async.msg _assert_scalar")
def _assert_true(holds: Any, message: str) -> None:
    if not holds:
        raise Fault(f"assertion failed: {message}")


@torch.op("prim.If")
def _if(call: Call, condition: bool) -> list[Any]:
    return call.run.region(call.op.regions[0 if condition else 1], [])


@torch.op("prim.Loop")
def _loop(call: Call, most: int, going: bool, *carried: Any) -> list[Any]:
    values = call.held(carried, call.op.results)
    for iteration in range(most):
        if not going:
            break
        going, *values = call.run.region(call.op.regions[0], [np.asarray(iteration), *values])
    return values


def _same(value: Any) -> Any:
    return value


torch.table({
    "constant.none symbolic_int bind_symbolic_shape aten._assert_tensor_metadata": lambda *_: None,
    "prim.ListConstruct prim.TupleConstruct": lambda *items: items,
    "prim.ListUnpack prim.TupleUnpack": list,
    "prim.TupleIndex aten.__getitem__.t": operator.getitem,
    "prim.max.int": max,
    "prim.min.int": min,
    "derefine prim.unchecked_cast tensor_static_info_cast prim.NumToTensor.Scalar": _same,
})  # fmt: skip

Dialect("torch_c.").table({
    "to_builtin_tensor from_builtin_tensor to_i1 from_i1 to_i64 from_i64 to_f64 from_f64": _same,
})  # fmt: skip

aten.table({
    "add add.int add.float_int": operator.add,
    "sub sub.int sub.float": operator.sub,
    "mul.int mul.float mul.float_int mul.int_float": operator.mul,
    "div div.int div.float": operator.truediv,
    "floordiv.int": operator.floordiv,
    "remainder.int": operator.mod,
    "neg.int neg.float": operator.neg,
    "sqrt.int": math.sqrt,
    "eq.int eq.float eq.bool eq.str eq.int_list": operator.eq,
    "ne.int ne.bool ne.str ne.int_list": operator.ne,
    "lt.int lt.float": operator.lt,
    "le.int": operator.le,
    "gt.int gt.float": operator.gt,
    "ge.int ge.float": operator.ge,
    "__not__": operator.not_,
    "__and__.bool": operator.and_,
    "__or__.bool": operator.or_,
    "Int.Scalar Int.float Int.bool": int,
    "Float.Scalar": float,
    "Bool.int Bool.float": bool,
    "item Int.Tensor Float.Tensor Bool.Tensor _local_scalar_dense": lambda x: x.item(),
    "len.t": len,
    "dim": np.ndim,
    "numel": np.size,
    "size": np.shape,
    "size.int sym_size.int": lambda x, dim: x.shape[dim],
})  # fmt: skip
