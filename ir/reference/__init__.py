"""The reference: a vectorised NumPy interpreter, at the IR's own precision or widened to f64.

execution.py    run a function, and gather what it gives
interpreter.py  walk blocks, with hooks around each op
schedule.py     what is worked out once per block: handlers, and each value's last use
registry.py     one small function per op; they are in ops/, linalg/ and frontends/
unset.py        values of which some elements were never written
buffers.py      memrefs
lanes.py        run a scalar body for many points at once
loops.py        run the independent iterations of a loop at once
limits.py       what is refused as too large or too long
"""

from ir.reference.checks import Check
from ir.reference.execution import Execution, run, unsupported_ops

__all__ = ["Check", "Execution", "run", "unsupported_ops"]
