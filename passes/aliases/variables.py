"""Reads, assigns and calls, as TensorFlow, IREE and ml_program each spell them."""

from collections.abc import Hashable

from ir.model import Op

_READS = ("tf.ReadVariableOp", "util.global.load", "ml_program.global_load")
_ASSIGNS = ("tf.AssignVariableOp", "util.global.store", "ml_program.global_store")
_CALLEE_ATTRIBUTES = {
    "tf_device.cluster_func": "func",
    "func.call": "callee",
    "util.call": "callee",
}


def is_read(op: Op | None) -> bool:
    return op is not None and op.name in _READS


def is_assign(op: Op) -> bool:
    return op.name in _ASSIGNS


def callee_of(op: Op) -> str | None:
    attribute = _CALLEE_ATTRIBUTES.get(op.name)
    return op.attributes.get(attribute) if attribute else None


def module_of(op: Op) -> Op | None:
    """The module in which the names that `op` uses are looked up."""
    return next((outer for outer in op.ancestors() if outer.name == "builtin.module"), None)


def variable_of(access: Op) -> Hashable:
    """What a read or an assign touches: a global's name, or a resource."""
    if access.dialect != "tf":
        return module_of(access), str(access.attributes["global"])
    resource = access.operands[0]
    handle = resource.producer
    if handle and handle.name == "tf.VarHandleOp" and handle.attributes.get("shared_name"):
        return handle.attributes.get("container", ""), handle.attributes["shared_name"]
    return resource
