"""Shrink a failing pipeline and program for as long as the same failure remains.

reproducer.py  a program with its passes, and the failure that they show
reducer.py     the search: passes first, then functions, ops and sizes
cuts.py        smaller programs with fewer ops
shapes.py      smaller programs with shorter axes
writer.py      the result as one file
"""

from workbench.reduce.reducer import Reducer
from workbench.reduce.reproducer import Reproducer
from workbench.reduce.writer import as_file, progress

__all__ = ["Reducer", "Reproducer", "as_file", "progress"]
