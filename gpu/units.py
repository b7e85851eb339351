"""Times and sizes as people read them."""


def milliseconds(time: float) -> str:
    """`12.3 ms`, `450 µs` or `1.20 s`."""
    if time >= 999.5:
        return f"{_three_digits(time / 1000)} s"
    return f"{_three_digits(time)} ms" if time >= 0.9995 else f"{_three_digits(time * 1000)} µs"


def size(count: float) -> str:
    """`226 MB`, in powers of a thousand."""
    if count < 999.5:
        return f"{count:.0f} B"
    for unit in ("kB", "MB", "GB", "TB"):
        count /= 1000
        if count < 999.5:
            return f"{_three_digits(count)} {unit}"
    return f"{_three_digits(count / 1000)} PB"


def _three_digits(value: float) -> str:
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"
