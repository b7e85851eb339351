"""A bundle's files, and plans as JSON that refers to them.

Files are named after their contents, so steps share the kernels and constants they have in common.
"""

import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.machine import as_bytes
from gpu.plan import Action, Allocate, Buffer, Free, Kernel, Launch, Plan, Pointer, Upload, View

FORMAT = "irwb-bundle"
VERSION = 1
MANIFEST = "manifest.json"

Json = dict[str, Any]


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether NumPy knows the type without `ml_dtypes`."""
    return dtype.type.__module__ == "numpy"


def plain(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type itself, or else the unsigned integer that holds its bits."""
    return dtype if is_plain(dtype) else np.dtype(f"u{dtype.itemsize}")


class Writer:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def array(self, array: NDArray[Any]) -> str:
        file = io.BytesIO()
        np.save(file, array.view(plain(array.dtype)), allow_pickle=False)
        return self._add("data/", file.getvalue(), ".npy")

    def plan(self, plan: Plan) -> Json:
        return {
            "actions": list(map(self._action, plan.actions)),
            "outputs": list(map(_view_json, plan.outputs)),
            "names": plan.names,
            "notes": plan.notes,
        }

    def _action(self, action: Action) -> Json:
        if isinstance(action, Launch):
            kernel = action.kernel
            return {
                "launch": kernel.name,
                "source": self._add(f"kernels/{kernel.name}_", kernel.text.encode(), ".cu"),
                "grid": kernel.grid,
                "block": kernel.block,
                "label": action.label,
                "arguments": [
                    {a.access: _view_json(a.view)} if isinstance(a, Pointer) else int(a)
                    for a in action.arguments
                ],
            }
        found: Json = {type(action).__name__.lower(): [action.buffer.id, action.buffer.nbytes]}
        if isinstance(action, Upload) and action.input is None:
            found["data"] = self.array(as_bytes(action.data))
        elif isinstance(action, Upload):
            found["input"] = action.input
        return found

    def _add(self, prefix: str, content: bytes, suffix: str) -> str:
        name = f"{prefix}{hashlib.sha256(content).hexdigest()[:12]}{suffix}"
        self.files[name] = content
        return name


class Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self.folder / name, allow_pickle=False))

    def plan(self, found: Json, inputs: Sequence[NDArray[Any]]) -> Plan:
        actions = [self._action(action, inputs) for action in found["actions"]]
        outputs = list(map(_view, found["outputs"]))
        return Plan("cuda", actions, outputs, found["names"], found["notes"])

    def _action(self, found: Json, inputs: Sequence[NDArray[Any]]) -> Action:
        if "allocate" in found:
            return Allocate(Buffer(*found["allocate"]))
        if "free" in found:
            return Free(Buffer(*found["free"]))
        if "upload" in found:
            data = self.array(found["data"]) if "data" in found else inputs[found["input"]]
            return Upload(Buffer(*found["upload"]), data, found.get("input"))
        source = (self.folder / found["source"]).read_text(encoding="utf-8")
        kernel = Kernel(found["launch"], source, found["grid"], found["block"])
        return Launch(kernel, tuple(map(_argument, found["arguments"])), found["label"])


def _view_json(view: View) -> list[Any]:
    buffer = view.buffer
    layout = [list(map(int, view.shape)), list(map(int, view.strides)), int(view.offset)]
    return [buffer.id, buffer.nbytes, plain(view.dtype).name, *layout]


def _view(found: list[Any]) -> View:
    id, nbytes, dtype, shape, strides, offset = found
    return View(Buffer(id, nbytes), np.dtype(dtype), tuple(shape), tuple(strides), offset)


def _argument(found: Json | int) -> Pointer | int:
    if isinstance(found, int):
        return found
    entries: list[tuple[Any, list[Any]]] = list(found.items())
    ((access, view),) = entries
    return Pointer(_view(view), access)
