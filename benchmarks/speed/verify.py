"""`irwb verify` as a whole command."""

import json
import resource

from benchmarks.batch import compare_times
from benchmarks.speed.harness import median_of, print_table, require, run, scratch, target, tool
from benchmarks.speed.programs import var_mean


def small_files(settings):
    with scratch() as folder:
        require(not compare_times(folder, repeats=3), "a verdict is not the expected one")


def large_input(settings):
    """A batch norm over 226 MB, through the default pipeline, on every family of inputs."""
    with scratch() as folder:
        file = folder / "batch_norm.mlir"
        file.write_text(var_mean((128, 24, 48, 384), (0, 1, 2)).text)

        def sample():
            seconds, done = run(tool("irwb"), "verify", file, "--json")
            (result,) = json.loads(done.stdout)["files"]
            require(result["verdict"] == "rounding", f"the verdict is {result['verdict']}")
            return seconds

        seconds = median_of(sample, 3)
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    row = {"Input": "128x24x48x384 f32", "Seconds": seconds, "Peak, GB": gigabytes}
    print_table([row | {"Target": target("10 s, 2 GB", seconds < 10 and gigabytes < 2)}])
