"""Ask the host's memory for data before it is needed."""

PREFETCH_BYTES = 8192
"""How far ahead of its loads a task asks for memory."""
_LINE_BYTES = 64


def prefetches(address: str, nbytes: int) -> list[str]:
    """Ask for some bytes early. The hardware alone falls behind when there is much to compute."""
    if nbytes <= _LINE_BYTES:
        return [f"__builtin_prefetch({address});"]
    return [
        f"for (int byte = 0; byte < {nbytes}; byte += {_LINE_BYTES}) "
        f"__builtin_prefetch((const char *)({address}) + byte);"
    ]
