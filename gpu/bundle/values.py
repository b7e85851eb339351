"""Inputs and expected outputs, small enough to travel and readable without `ml_dtypes`."""

import dataclasses
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu.bundle.store import Json, Reader, Writer, is_plain, plain
from gpu.machine import as_bytes
from ir.compare import compare
from ir.inputs.arrays import Recipe, generate

Array = NDArray[Any]

SAMPLED_ELEMENTS = 8192
"""Of a larger output only so many are checked: some at each end, and the rest at random."""
_AT_EACH_END = 256
_STORED_BYTES = 1 << 14
_PALETTE = 4096


def pack_input(writer: Writer, source: Recipe | Array) -> tuple[Json, Array]:
    """How to make an input again, and the array that this gives.

    A large array of a type that NumPy lacks is drawn from a stored palette of its own values.
    """
    array = generate(source) if isinstance(source, Recipe) else source
    if not isinstance(source, Recipe) or array.nbytes <= _STORED_BYTES:
        return {"data": writer.array(array)}, array
    found: Json = {}
    if not is_plain(array.dtype):
        palette = array.reshape(-1)[:_PALETTE]
        source = Recipe("normal", source.seed, source.shape, "uint16", 0, _PALETTE - 1)
        found["palette"], array = writer.array(palette), palette[generate(source)]
    return found | {"recipe": dataclasses.asdict(source), "crc32": _checksum(array)}, array


def unpack_input(reader: Reader, found: Json) -> Array:
    if "data" in found:
        return reader.array(found["data"])
    array = generate(Recipe(**found["recipe"]))
    if "palette" in found:
        array = reader.array(found["palette"])[array]
    if _checksum(array) != found["crc32"]:
        raise ValueError(f"NumPy {np.__version__} draws other inputs from the bundle's seeds")
    return array


def pack_expectation(writer: Writer, dtype: np.dtype[Any], expected: Array, allowed: Array) -> Json:
    """`dtype` is the type in which the kernels leave the output."""
    found: Json = {"shape": list(expected.shape)}
    if expected.size > SAMPLED_ELEMENTS:
        ends = np.arange(-_AT_EACH_END, _AT_EACH_END) % expected.size
        others = np.random.default_rng(0).integers(0, expected.size, SAMPLED_ELEMENTS - ends.size)
        places = np.union1d(ends, others)
        found["places"] = writer.array(places)
        expected, allowed = expected.flat[places], allowed.flat[places]
    if dtype.name == "bfloat16":
        found["bfloat16"] = True
    elif not is_plain(dtype):
        found["values"] = writer.array(np.arange(256, dtype=plain(dtype)).view(dtype).astype("f4"))
    return found | {"expected": writer.array(expected), "allowed": writer.array(allowed)}


def check_output(reader: Reader, found: Json, actual: Array) -> str:
    """What is wrong with an output, if anything."""
    if list(actual.shape) != found["shape"]:
        return f"the shape is {list(actual.shape)}, expected {found['shape']}"
    expected = reader.array(found["expected"])
    places = reader.array(found["places"]) if "places" in found else None
    actual = actual if places is None else actual.flat[places]
    if "bfloat16" in found:
        actual = np.asarray(actual.astype(np.uint32) << 16).view(np.float32)
    elif "values" in found:
        actual = np.asarray(reader.array(found["values"])[actual])
    elif expected.dtype.kind in "iu":
        actual = actual.view(expected.dtype)
    worst = compare(actual, expected, reader.array(found["allowed"]))
    if places is not None:
        index = np.unravel_index(places[worst.index], found["shape"])
        worst = dataclasses.replace(worst, index=tuple(map(int, index)))
    return "" if worst.ok else str(worst)


def _checksum(array: Array) -> int:
    return zlib.crc32(as_bytes(array).data)
