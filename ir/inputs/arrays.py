"""Arrays made from a family and a seed. This file needs only NumPy, so a bundle can carry it."""

import importlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_POOL = 1 << 18
"""A larger array is pieced together from random stretches of a pool of this many values."""
_SPECIALS = (np.nan, np.inf, -np.inf, 0.0, -0.0)


@dataclass(frozen=True)
class Recipe:
    """How to make one array. `low` and `high` are inclusive bounds, for integers only."""

    family: str
    seed: int
    shape: tuple[int, ...]
    dtype: str
    low: int = 0
    high: int = 1
    marks: tuple[float, ...] = ()
    """Numbers that take the place of half of the values."""


def generate(recipe: Recipe) -> Array:
    """The array of a recipe: the same on every machine, for one version of NumPy."""
    rng = np.random.default_rng(recipe.seed)
    shape, dtype = tuple(recipe.shape), _dtype(recipe.dtype)
    size = math.prod(shape)
    if dtype.kind in "biu":
        pool = _integers(rng, min(size, _POOL), recipe).astype(dtype)
    else:
        pool = _floats(rng, min(size, _POOL), recipe.family, shape, dtype)
    if recipe.marks:
        places = rng.permutation(pool.size)[::2]
        pool[places] = np.resize(np.array(recipe.marks, dtype), places.size)
    values = pool if size <= _POOL else _piece_together(rng, pool, size)
    if recipe.family == "special" and dtype.kind not in "biu":
        _plant_specials(rng, values)
    return values.reshape(shape)


def _dtype(name: str) -> np.dtype[Any]:
    if not hasattr(np, name):
        importlib.import_module("ml_dtypes")  # It teaches NumPy the names of bf16 and its like.
    return np.dtype(name)


def _integers(rng: np.random.Generator, count: int, recipe: Recipe) -> Array:
    if recipe.family == "indices":
        return _indices(rng, count, recipe.low, recipe.high)
    dtype = np.uint64 if recipe.high >= 2**63 else np.int64
    values = rng.integers(recipe.low, recipe.high, count, dtype, endpoint=True)
    if recipe.family == "special":
        edges = [recipe.low, recipe.high, *(n for n in (-1, 0, 1) if recipe.low < n < recipe.high)]
        chosen = rng.random(count) < 0.5
        values[chosen] = rng.choice(np.array(edges, dtype), int(chosen.sum()))
    return values


def _indices(rng: np.random.Generator, count: int, low: int, high: int) -> Array:
    """Distinct as far as the range allows, and always with the last index among them."""
    others = rng.choice(high - low, min(count, high - low), replace=False) + low
    return rng.permutation(np.resize(np.append(high, others), count))


def _floats(
    rng: np.random.Generator, count: int, family: str, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Array:
    values = _FLOAT_FAMILIES[family](rng, count, shape, dtype.itemsize)
    if dtype.kind == "c":
        values = values + 1j * _FLOAT_FAMILIES[family](rng, count, shape, dtype.itemsize // 2)
    return values.astype(dtype)


def _normal(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    return rng.standard_normal(count)


def _scaled(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    """Like a network's weights, so that values keep their size through many layers.

    Vectors are positive, since some of them are variances.
    """
    if sum(size > 1 for size in shape) < 2:
        return rng.uniform(0.5, 1.0, count)
    fan_in = math.prod(shape) // max(shape[0], shape[-1], 1)
    return rng.standard_normal(count) / math.sqrt(max(fan_in, 1))


def _positive(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    """Inside (0, 1), where log, sqrt, asin and atanh are all defined."""
    return rng.uniform(0.125, 0.875, count)


def _negative(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    return -_positive(rng, count, shape, width)


def _offset(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    """A spread of 1 about a mean whose square swallows that spread in a type of this width."""
    return {1: 3.0, 2: 24.0, 4: 1e3}.get(width, 1e7) + rng.standard_normal(count)


def _wide(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    decades = {1: 1.0, 2: 1.5}.get(width, 4.0)
    return np.copysign(10 ** rng.uniform(-decades, decades, count), rng.standard_normal(count))


def _tiny(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    """So small throughout that a constant which is added, such as an epsilon, stands out."""
    return {1: 0.25, 2: 0.05}.get(width, 1e-4) * rng.standard_normal(count)


def _ties(rng: np.random.Generator, count: int, shape: tuple[int, ...], width: int) -> Array:
    """Few distinct values, so that comparisons tie and roundings fall half-way."""
    return rng.integers(-5, 5, count, endpoint=True) / 2


_FLOAT_FAMILIES = {
    "normal": _normal,
    "scaled": _scaled,
    "positive": _positive,
    "negative": _negative,
    "offset": _offset,
    "wide": _wide,
    "ties": _ties,
    "special": _normal,
    "tiny": _tiny,
}
FAMILIES = tuple(_FLOAT_FAMILIES)


def _piece_together(rng: np.random.Generator, pool: Array, size: int) -> Array:
    """Copying is twenty times faster than drawing; stretches of random length leave no period."""
    values = np.empty(size, pool.dtype)
    filled = 0
    while filled < size:
        length = min(int(rng.integers(_POOL // 8, _POOL // 2)), size - filled)
        start = int(rng.integers(0, _POOL - length))
        values[filled : filled + length] = pool[start : start + length]
        filled += length
    return values


def _plant_specials(rng: np.random.Generator, values: Array) -> None:
    """Only a few, so that most results of a reduction stay finite."""
    count = min(-(-values.size // 4), len(_SPECIALS))
    places = rng.choice(values.size, count, replace=False)
    values[places] = rng.permutation(_SPECIALS)[:count].astype(values.dtype)
