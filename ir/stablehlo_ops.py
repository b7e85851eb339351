"""Read the attributes of StableHLO ops, which the bindings give only as text."""

import re

_FIELD = re.compile(r"(\w+) = (\[[^\]]*\]|\d+)")


class DimensionNumbers(dict[str, list[int]]):
    """The fields of an attribute like `#stablehlo.dot<...>`. One that is left out is empty."""

    def __init__(self, text: str) -> None:
        for name, numbers in _FIELD.findall(text):
            self[name] = [int(number) for number in re.findall(r"\d+", numbers)]

    def __missing__(self, name: str) -> list[int]:
        return []
