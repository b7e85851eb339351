"""Check and time this bundle's kernels on a GPU, beside JAX, torch and CuPy. Times are in ms."""

import json
import os
import sys
from pathlib import Path


def main(folder, *, peers_on_gpu=True):
    from benchmarks.speed.harness import print_table, require, target
    from benchmarks.speed.peers import Formula, lead, mean_lead, race
    from gpu.bundle.runner import read_manifest, time_program
    from gpu.bundle.store import Reader
    from gpu.devices.base import DeviceError
    from gpu.devices.cuda import CudaDevice
    from gpu.memory_system import measure_bandwidth

    try:
        device = CudaDevice()
    except DeviceError as error:
        sys.exit(f"error: {error}")
    copy_rate = measure_bandwidth(device).copy
    print(f"{device.description} copies {copy_rate:.0f} GB/s\n")
    listed = json.loads((folder / "race.json").read_text())
    rows, layouts = [], []
    for program in read_manifest(folder)["programs"]:
        name, steps = program["path"], time_program(Reader(folder), program, device)
        for step in steps:
            require(not step.problem, f"{name}: {step.name}: {step.problem}")
        formula = Formula(**listed["formulas"][name])
        times = race(formula, steps[0], steps[-1], device, on_gpu=peers_on_gpu)
        share = steps[-1].bytes_moved / times["ours"] / 1e6 / copy_rate
        verdicts = [target("ahead", lead(times) > 1)]
        if name.startswith(listed["headline"]):
            verdicts.append(target("85% of copy", share >= 0.85))
            verdicts.append(target("1.8x before", times["before"] >= 1.8 * times["ours"]))
        elif formula.name == "var_mean":
            layouts.append(times)
        results = {"Ratio": lead(times), "Of copy": f"{share:.0%}", "Target": "; ".join(verdicts)}
        rows.append({"Case": name, **times, **results})
    print_table(rows)
    if layouts:
        mean = mean_lead(layouts)
        print(f"Geometric mean of the other layouts: {mean:.2f}; {target('2x', mean >= 2)}")


if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Leave memory for the others.
    here = Path(__file__).resolve().parent
    sys.path.insert(0, str(here / "runtime"))
    main(here)
