"""Write torch ops one call at a time, without spelling out their constants and lists."""

from collections.abc import Sequence

from ir.editor import Editor
from ir.model import Op, Value
from ir.torch_ops import SCALAR_TYPES
from ir.types import Shape, Type, parse_type

Argument = Value | bool | int | float | None | Sequence["Value | int"]


def vtensor(shape: Shape, element: str) -> Type:
    sizes = ",".join("?" if size is None else str(size) for size in shape)
    return parse_type(f"!torch.vtensor<[{sizes}],{element}>")


class TorchBuilder:
    """Inserts ops in front of `before`. Python numbers, None and lists become constants."""

    def __init__(self, editor: Editor, before: Op) -> None:
        self._editor = editor
        self._before = before
        self._constants: dict[str, Value] = {}

    def aten(self, name: str, *arguments: Argument, type: Type | str) -> Value:
        (result,) = self.op(f"aten.{name}", *arguments, types=[type])
        return result

    def op(self, name: str, *arguments: Argument, types: Sequence[Type | str]) -> list[Value]:
        uses = {f"a{i}": self.value(argument) for i, argument in enumerate(arguments)}
        gives = {f"r{i}": type for i, type in enumerate(types)}
        assigned = f"%{', %'.join(gives)} = " if gives else ""
        operands = ", ".join(f"%{use}" for use in uses)
        takes = ", ".join(str(value.type) for value in uses.values())
        text = f'{assigned}"torch.{name}"({operands}) : ({takes}) -> ({", ".join(map(str, types))})'
        return self._editor.insert(text, before=self._before, uses=uses, gives=gives)

    def integer(self, name: str, *arguments: Argument) -> Value:
        (result,) = self.op(name, *arguments, types=["!torch.int"])
        return result

    def require(self, condition: Value, message: str) -> None:
        text = f'torch.runtime.assert %holds, "{message}"'
        self._editor.insert(text, before=self._before, uses={"holds": condition}, gives={})

    def size(self, tensor: Value, axis: int) -> Value | int:
        known = tensor.type.shape[axis]
        return self.integer("aten.size.int", tensor, axis) if known is None else known

    def convert(self, tensor: Value, element: str) -> Value:
        if tensor.type.element == element:
            return tensor
        type = vtensor(tensor.type.shape, element)
        return self.aten("to.dtype", tensor, SCALAR_TYPES[element], False, False, None, type=type)

    def cast(self, tensor: Value, type: Type) -> Value:
        """The same tensor, with more or fewer of its sizes known."""
        if tensor.type == type:
            return tensor
        return self.op("tensor_static_info_cast", tensor, types=[type])[0]

    def tensors(self, parts: Sequence[Value]) -> Value:
        return self.op("prim.ListConstruct", *parts, types=["!torch.list<vtensor>"])[0]

    def value(self, argument: Argument) -> Value:
        match argument:
            case Value():
                return argument
            case None:
                return self._constant("none", "")
            case bool():
                return self._constant("bool", str(argument).lower())
            case int():
                return self._constant("int", str(argument))
            case float():
                return self._constant("float", _float_text(argument))
        return self.op("prim.ListConstruct", *argument, types=["!torch.list<int>"])[0]

    def _constant(self, kind: str, spelling: str) -> Value:
        text = f"%c = torch.constant.{kind} {spelling}"
        if text not in self._constants:
            (self._constants[text],) = self._editor.insert(
                text, before=self._before, uses={}, gives={"c": f"!torch.{kind}"}
            )
        return self._constants[text]


def _float_text(number: float) -> str:
    return "0xFFF0000000000000" if number == float("-inf") else f"{number:.17e}"
