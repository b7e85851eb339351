"""On the host, a long f32 maximum or minimum is taken over integer keys.

`maximumf` must pass NaN on and tell -0 from +0, which takes a chain of comparisons that the next
element has to wait for. An integer maximum takes one instruction.
"""

from gpu.codegen.combiners import Combiner

KEY_MAXIMUM = Combiner("arith.maxsi", "i32")
KEY_HELPERS = {
    "key_of_float": """\
// Keys are ordered as the floats are, with -0 below +0 and NaN above all.
INLINE int key_of_float(float x) {
  int bits = (int)bits_of_float(x), key = bits < 0 ? bits ^ 0x7fffffff : bits;
  return x != x ? 0x7fffffff : key;
}""",
    "float_of_key": "INLINE float float_of_key(int key) "
    "{ return float_of_bits((unsigned)(key < 0 ? key ^ 0x7fffffff : key)); }",
}
_SIGNS = {"arith.maximumf": "", "arith.minimumf": "-"}


def has_keys(combiner: Combiner) -> bool:
    return combiner.name in _SIGNS and combiner.element == "f32"


def to_key(combiner: Combiner, value: str) -> str:
    return f"key_of_float({_SIGNS[combiner.name]}({value}))"


def from_key(combiner: Combiner, key: str) -> str:
    return f"({_SIGNS[combiner.name]}float_of_key({key}))"
