"""Is each step still right?

verifier.py   a verdict for each step of a trace
checker.py    what each version of a function is compared with
baseline.py   one comparison, over all cases
judge.py      one output on one case: rounding, or wrong?
jitter.py     how far rounding could move each element
blame.py      the first op whose value departs
files.py      a whole file, with bisection for long traces
formats.py    text, JSON and JUnit
"""

from workbench.verify.backend_check import Expectation, expectations
from workbench.verify.files import FileVerdict, verify_file, verify_trace
from workbench.verify.results import BadOp, Options, OutputReport, StepVerdict, Verdict
from workbench.verify.verifier import Verifier

__all__ = [
    "BadOp",
    "Expectation",
    "FileVerdict",
    "Options",
    "OutputReport",
    "StepVerdict",
    "Verdict",
    "Verifier",
    "expectations",
    "verify_file",
    "verify_trace",
]
