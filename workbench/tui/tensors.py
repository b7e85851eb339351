"""Summaries of a tensor for the inspector. A large one is read in chunks, and never copied."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ir.compare import distance, widen
from ir.errors import InputError
from ir.types import Array

_CHUNK = 2**20
_BINS = 32
_MAP_ROWS, _MAP_COLUMNS = 8, 64
_SLICE_ROWS, _SLICE_COLUMNS = 8, 12


@dataclass(frozen=True)
class Statistics:
    """Of the finite elements; of complex ones, their magnitudes."""

    least: float
    most: float
    mean: float
    deviation: float
    zeros: int
    nans: int
    infinities: int
    histogram: list[int]
    """Equal bins from `least` to `most`; empty if no element is finite."""


@dataclass(frozen=True)
class ErrorMap:
    """The largest absolute error in each cell of the tensor, seen as a matrix of `extent`."""

    cells: list[list[float]]
    extent: tuple[int, int]
    different: int
    worst: float
    worst_index: tuple[int, ...]


@dataclass(frozen=True)
class Window:
    """The top left corner of a slice, with the indices of its rows and columns."""

    spelling: str
    rows: range | None
    columns: range | None
    cells: list[list[str]]


def statistics(array: Array) -> Statistics:
    least, most, zeros, nans, count = math.inf, -math.inf, 0, 0, 0
    for values in _reals(array):
        finite = values[np.isfinite(values)]
        least, most = finite.min(initial=least), finite.max(initial=most)
        zeros += int(np.count_nonzero(finite == 0))
        nans += int(np.count_nonzero(np.isnan(values)))
        count += finite.size
    infinities = array.size - count - nans
    if not count:
        return Statistics(math.nan, math.nan, math.nan, math.nan, 0, nans, infinities, [])
    # Measured from the middle in units of half the range, no sum can overflow or cancel.
    middle, unit = least / 2 + most / 2, (most / 2 - least / 2) or 1.0
    total, squares, histogram = 0.0, 0.0, np.zeros(_BINS, np.int64)
    for values in _reals(array):
        scaled = np.clip((values[np.isfinite(values)] - middle) / unit, -1, 1)
        total, squares = total + scaled.sum(), squares + np.square(scaled).sum()
        histogram += np.histogram(scaled, _BINS, (-1, 1))[0]
    mean = total / count
    deviation = unit * math.sqrt(max(0.0, squares / count - mean**2))
    return Statistics(
        least, most, middle + unit * mean, deviation, zeros, nans, infinities, histogram.tolist()
    )


def error_map(actual: Array, expected: Array) -> ErrorMap:
    """Of two non-empty arrays of one shape. The columns are the last axis longer than 1."""
    width = next((size for size in reversed(actual.shape) if size > 1), 1)
    if width == actual.size:  # A vector is folded into rows.
        width = min(width, max(_MAP_COLUMNS, -(-width // _MAP_ROWS)))
    height = -(-actual.size // width)
    cells = np.zeros((min(height, _MAP_ROWS), min(width, _MAP_COLUMNS)))
    different, worst, worst_at = 0, 0.0, 0
    for start in range(0, actual.size, _CHUNK):
        errors = distance(
            actual.flat[start : start + _CHUNK], expected.flat[start : start + _CHUNK]
        )
        (wrong,) = np.nonzero(errors)
        rows, columns = np.divmod(wrong + start, width)
        places = rows * cells.shape[0] // height, columns * cells.shape[1] // width
        np.maximum.at(cells, places, errors[wrong])
        different += wrong.size
        if errors.max() > worst:
            worst, worst_at = float(errors.max()), start + int(errors.argmax())
    index = tuple(map(int, np.unravel_index(worst_at, actual.shape)))
    return ErrorMap(cells.tolist(), (height, width), different, worst, index)


def window(array: Array, spelling: str = "") -> Window:
    """A slice spelled as in NumPy: `0, 2:, :`. By default, the last two axes longer than 1."""
    if array.size == 0:
        return Window(", ".join(":" * array.ndim), None, None, [])
    spelling = spelling.strip(" []") or _default_slice(array.shape)
    index = _parse_index(spelling, array.shape)
    axes = [range(size)[part] for part, size in zip(index, array.shape, strict=True)]
    kept = [axis for axis in axes if isinstance(axis, range)]
    if len(kept) > 2:
        raise InputError("a slice can have at most two axes; give the others an index")
    most_columns = _SLICE_COLUMNS * (1 if len(kept) == 2 else _SLICE_ROWS)
    corner = np.atleast_2d(array[index])[:_SLICE_ROWS, :most_columns]
    cells = [[number(value) for value in row] for row in widen(corner).tolist()]
    rows, columns = [None, None, *kept][-2:]
    return Window(spelling, rows, columns, cells)


def number(value: complex) -> str:
    return str(value).lower() if isinstance(value, int) else f"{value:.6g}"


def _reals(array: Array) -> Iterator[Array]:
    for start in range(0, array.size, _CHUNK):
        values = widen(array.flat[start : start + _CHUNK])
        yield np.abs(values) if values.dtype.kind == "c" else values.astype(np.float64, copy=False)


def _default_slice(shape: tuple[int, ...]) -> str:
    shown = [axis for axis, size in enumerate(shape) if size > 1][-2:]
    return ", ".join(":" if axis in shown else "0" for axis in range(len(shape)))


def _parse_index(spelling: str, shape: tuple[int, ...]) -> tuple[int | slice, ...]:
    parts = spelling.split(",") if spelling else []
    if len(parts) != len(shape):
        raise InputError(f"give one index or range for each of the {len(shape)} axes")
    return tuple(_parse_part(part.strip(), size) for part, size in zip(parts, shape, strict=True))


def _parse_part(part: str, size: int) -> int | slice:
    try:
        bounds = [int(bound) if bound.strip() else None for bound in part.split(":")]
        found = slice(*bounds) if ":" in part else int(part)
        range(size)[found]
    except IndexError:
        raise InputError(f"{part} is outside an axis of size {size}") from None
    except (ValueError, TypeError):
        raise InputError(f"{part!r} is neither an index nor a range such as 2:8") from None
    return found
