"""Verify and time every step of a bundle on this machine's GPU.

Exit status: 0 fine; 1 a mismatch; 2 no GPU, or a damaged bundle; 3 something was left unchecked.
"""

import argparse
import dataclasses
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from gpu.bundle.store import FORMAT, MANIFEST, VERSION, Json, Reader
from gpu.bundle.values import check_output, unpack_input
from gpu.devices.base import Device, DeviceError
from gpu.devices.cuda import CudaDevice
from gpu.memory_system import measure_bandwidth
from gpu.replay import Replay, Uploads, measure
from gpu.timings import StepTiming, exit_status, problems, report_json, table


def main(folder: Path, arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    try:
        return _run(folder, options.json)
    except DeviceError as error:
        print(f"error: {error}", file=sys.stderr)
    except (OSError, ValueError, LookupError, TypeError, EOFError) as error:
        print(f"{folder}: error: cannot read the bundle: {error}", file=sys.stderr)
    return 2


def read_manifest(folder: Path) -> Json:
    manifest: Json = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if (manifest["format"], manifest["version"]) != (FORMAT, VERSION):
        raise ValueError(f"it is of version {manifest['version']}; this runner reads {VERSION}")
    return manifest


def time_program(reader: Reader, program: Json, device: Device) -> list[StepTiming]:
    steps = program["steps"]
    inputs = [[unpack_input(reader, found) for found in case] for case in program["inputs"]]
    uploads: Uploads = {}
    replays = {
        index: Replay(reader.plan(step["plan"], inputs[step["inputs"]]), device, uploads)
        for index, step in enumerate(steps)
        if "plan" in step
    }
    measurements = dict(zip(replays, measure(list(replays.values())), strict=True))
    timings: list[StepTiming] = []
    for index, step in enumerate(steps):
        timing = StepTiming(index, step["pass"], "cuda").with_problem(
            step["problem"], step["wrong"]
        )
        if index in replays:
            replay = replays[index]
            timing = dataclasses.replace(timing, plan=replay.plan, measurement=measurements[index])
            timing = _checked(reader, timing, step["expected"], replay)
        elif "same_as" in step:
            timing = timing.repeating(timings[step["same_as"]])
        timings.append(timing)
    return timings


def _run(folder: Path, as_json: bool) -> int:
    manifest, device = read_manifest(folder), CudaDevice()
    bandwidth = measure_bandwidth(device)
    reports, every_step = [], []
    for program in manifest["programs"]:
        steps = time_program(Reader(folder), program, device)
        every_step += steps
        report = report_json(steps, device.description, bandwidth, program["function"])
        reports.append({"path": program["path"], **report})
        if not as_json:
            print(f"{program['path']}: @{program['function']} on cuda ({device.description})")
            print(table(steps, bandwidth), end="\n\n", flush=True)
        for line in problems(steps):
            print(f"{program['path']}: {line}", file=sys.stderr)
    if as_json:
        print(json.dumps({"version": VERSION, "files": reports}, indent=2))
    return exit_status(every_step)


def _checked(
    reader: Reader, timing: StepTiming, expected: list[Json], replay: Replay
) -> StepTiming:
    if expected:
        for name, found, actual in zip(replay.plan.names, expected, replay.outputs(), strict=True):
            if wrong := check_output(reader, found, actual):
                return timing.with_disagreement(f"in {name}, {wrong}")
    return timing
