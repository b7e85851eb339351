"""Write a bundle that also races the `cuda` kernels against their peers."""

import dataclasses
import json
import shutil
from pathlib import Path

from benchmarks.speed.programs import HEADLINE, nest_cases, var_mean_cases
from workbench.bundle import write_bundle

_HERE = Path(__file__).parent


def write(folder, settings):
    cases = var_mean_cases(settings.seed) | nest_cases(settings.seed)
    write_cases(folder, settings.chosen(cases))
    print(f"On a GPU host with CuPy, torch and JAX, run: python {folder / 'race.py'}")


def write_cases(folder, cases):
    write_bundle([case.trace(name) for name, case in cases.items()], folder)
    carried = folder / "runtime" / "benchmarks" / "speed"
    carried.mkdir(parents=True, exist_ok=True)
    for name in ("__init__.py", "harness.py", "peers.py"):
        shutil.copy(_HERE / name, carried)
    (carried.parent / "__init__.py").touch()
    shutil.copy(_HERE / "race.py", folder)
    formulas = {name: dataclasses.asdict(case.formula) for name, case in cases.items()}
    (folder / "race.json").write_text(json.dumps({"headline": HEADLINE, "formulas": formulas}))
