"""The signs for verdicts, changes and remarks. Each reads without its colour."""

from typing import NamedTuple

from workbench.tui.text import Run


class Mark(NamedTuple):
    sign: str
    role: str
    meaning: str = ""


VERDICTS = {
    "exact": Mark("✓", "good", "The same values as before the step"),
    "rounding": Mark("≈", "good", "Different, but only by what rounding explains"),
    "mismatch": Mark("✗", "bad", "Wrong values, invalid IR or a failed pass"),
    "unchecked": Mark("?", "warning", "It could not be run; the Outputs view says why"),
}
CHANGES = {
    "added": Mark("+", "good"),
    "removed": Mark("-", "bad"),
    "changed": Mark("~", "warning"),
    "moved": Mark("↕", "special"),
}
REMARKS = {
    "applied": Mark("✓", "good"),
    "declined": Mark("⊘", "warning"),
    "note": Mark("•", "info"),
    "error": Mark("✗", "bad"),
}


def verdict_run(verdict: str) -> Run:
    mark = VERDICTS[verdict]
    return f"{mark.sign} {verdict}", mark.role
