"""Exit statuses."""

from enum import IntEnum


class Status(IntEnum):
    FINE = 0
    WRONG = 1
    BAD_INPUT = 2
    UNCHECKED = 3
    INTERRUPTED = 130
