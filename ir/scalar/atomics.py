"""The combiners that `memref.atomic_rmw` and `affine.parallel` name by number."""

# In the order of arith's AtomicRMWKind.
_ATOMIC_KINDS = "addf addi andi assign maximumf maxnumf maxsi maxui minimumf minnumf minsi minui"
_ATOMIC_KINDS += " mulf muli ori xori"


def atomic_kind(number: int) -> str:
    return _ATOMIC_KINDS.split()[number]
