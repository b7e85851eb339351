"""The definitions that go before a kernel: only those it mentions, and no CUDA header."""

import re
from functools import lru_cache

from gpu.codegen.extrema import KEY_HELPERS
from gpu.codegen.narrow_floats import conversions
from gpu.codegen.simd_math import SIMD_MATH
from gpu.plan import Target
from ir.scalar import c_helpers

_OPENINGS = {
    "cpu": "#include <math.h>\n#define INLINE static inline __attribute__((always_inline))",
    "cuda": "#define INLINE static __device__ __forceinline__",
}
_COMMON = {
    "index_min": "INLINE long long index_min(long long a, long long b) { return a < b ? a : b; }",
    "index_max": "INLINE long long index_max(long long a, long long b) { return a > b ? a : b; }",
    "floor_div": "INLINE long long floor_div(long long a, long long b) "
    "{ return b > 0 ? a / b - (a % b < 0) : 0; }",
    "floor_mod": "INLINE long long floor_mod(long long a, long long b) "
    "{ return b > 0 ? a % b + (a % b < 0 ? b : 0) : 0; }",
    "Packet": """\
// Neighbouring elements that are moved by one instruction.
template <class T, int N> struct alignas(sizeof(T) * N) Packet { T lane[N]; };""",
}
_NAME = re.compile(r"\w+")
_CONVERSION = re.compile(r"\b(?:load|store)_(b?f\d\w*)\(")


@lru_cache(maxsize=1024)
def helpers_for(source: str, target: Target) -> tuple[str, ...]:
    """What `source` needs, each after what it needs itself."""
    table = _COMMON | SIMD_MATH | KEY_HELPERS if target == "cpu" else _COMMON
    mentioned = set(_NAME.findall(source))
    for name, definition in reversed(table.items()):
        if name in mentioned:
            mentioned.update(_NAME.findall(definition))
    ours = [definition for name, definition in table.items() if name in mentioned]
    ours += map(conversions, sorted(set(_CONVERSION.findall(source))))
    scalar = c_helpers("\n".join([*ours, source])).split("\n\n")
    return (_OPENINGS[target], *filter(None, scalar), *ours)
