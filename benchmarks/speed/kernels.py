"""Our transformed programs on `cpu`, beside JAX, torch, IREE and NumPy. Times are in ms."""

from functools import partial

import numpy as np

from benchmarks.speed.harness import print_table, require, target
from benchmarks.speed.peers import lead, mean_lead, race
from benchmarks.speed.programs import HEADLINE, nest_cases, var_mean_cases
from workbench.bench import Bench


def var_mean(settings):
    races = _races(settings.chosen(var_mean_cases(settings.seed)))
    print_table(
        [_row(name, times, 2 if name.startswith(HEADLINE) else 1) for name, times in races.items()]
    )
    if others := [times for name, times in races.items() if not name.startswith(HEADLINE)]:
        mean = mean_lead(others)
        print(f"Geometric mean of the other layouts: {mean:.2f}; {target('2x', mean >= 2)}")


def nests(settings):
    races = _races(settings.chosen(nest_cases(settings.seed)))
    print_table([_row(name, times, 1) for name, times in races.items()])


def checked_steps(trace):
    """The bench, and its timings, whose outputs have all been held to the reference."""
    bench = Bench(trace, "cpu")
    steps = bench.step(0), bench.step(-1)
    for step in steps:
        require(not step.problem, f"{trace.path}: {step.name}: {step.problem}")
    return bench, *steps


def _races(cases):
    traces = {name: case.trace(name) for name, case in cases.items()}  # Forks, so before JAX runs.
    races = {}
    for name, case in cases.items():
        bench, before, after = checked_steps(traces[name])
        more = {"IREE": partial(_iree, case.plain)}
        races[name] = race(case.formula, before, after, bench.device, on_gpu=False, more=more)
    return races


def _row(name, times, wanted):
    ratio = lead(times)
    return {"Case": name, **times, "Ratio": ratio, "Target": target(f"{wanted}x", ratio >= wanted)}


def _iree(text, formula, inputs, on_gpu):
    from iree import compiler, runtime

    if formula.element != "f32":
        raise NotImplementedError(f"its Python runtime takes no {formula.element}")
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3"]
    binary = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    config = runtime.Config("local-task")
    code = runtime.VmModule.copy_buffer(config.vm_instance, binary)
    module = runtime.load_vm_module(code, config)
    data = [runtime.asdevicearray(config.device, x) for x in inputs]

    def call():
        results = module.main(*data)
        return results if isinstance(results, tuple | list) else [results]

    return call, lambda _: None, lambda result: np.array(result.to_host())
