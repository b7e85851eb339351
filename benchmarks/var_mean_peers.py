"""Our fused var_mean beside JAX, IREE, torch.compile, torch eager and NumPy, in one run.

    python benchmarks/var_mean_peers.py [--only WORD] [--random N]    on the host
    python benchmarks/var_mean_peers.py --bundle DIR                  then, on a GPU: DIR/peers.py

Run it where the peers are installed. Our timings include the small kernels around the reduction,
and our outputs are checked against the reference in the same run.
"""

import argparse
import math
import shutil
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import var_mean_rivals
from var_mean_rivals import LAYOUTS, print_table, rivals, take_turns

from gpu.memory_system import cache_evictor
from gpu.replay import Replay
from ir.parse import parse
from passes.pipeline import parse_pipeline
from tests.passes.var_mean_programs import VarMean
from workbench.bench import Bench
from workbench.bundle import write_bundle
from workbench.trace import Trace

_RANDOM_ELEMENTS = 30_000_000


def program(shape, axes, element):
    """The two-pass program, without the spare argument that the tests give it."""
    spare = f", %y: tensor<{'x'.join(map(str, shape))}x{element}>"
    return str(VarMean(shape, axes, element)).replace(spare, "")


def trace_of(name, layout):
    return Trace(parse(program(*layout), name), parse_pipeline("fuse-var-mean"))


def random_layouts(count, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        shape = [int(2 ** rng.uniform(2, 8)) for _ in range(rng.integers(1, 4))]
        shape.insert(0, max(2, _RANDOM_ELEMENTS // math.prod(shape)))
        axes = sorted(rng.choice(len(shape), rng.integers(1, len(shape)), replace=False).tolist())
        yield f"{'x'.join(map(str, shape))} over {axes}", (tuple(shape), tuple(axes), "f32")


def iree_call(text, x):
    from iree import compiler, runtime

    if x.dtype != np.float32:
        raise NotImplementedError(f"its Python runtime takes no {x.dtype}")
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3"]
    binary = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    config = runtime.Config("local-task")
    module = runtime.load_vm_module(
        runtime.VmModule.copy_buffer(config.vm_instance, binary), config
    )
    data = runtime.asdevicearray(config.device, x)
    return lambda: module.stats(data), lambda _: None


def measure_layout(name, layout, repeats):
    bench = Bench(trace_of(name, layout), "cpu")
    before, after = bench.steps()
    if before.problem or after.problem or after.same_as is not None:
        sys.exit(f"{name}: {before.problem or after.problem or 'was not fused'}")
    evict, uploads = cache_evictor(bench.device), {}
    fused, two_passes = (Replay(step.plan, bench.device, uploads) for step in (after, before))
    (x,) = bench.workload.program(0).case.arrays()
    iree = {"IREE": lambda: iree_call(program(*layout), x)}
    samplers = {
        "fused": lambda: sum(fused.run(evict)),
        "two passes": lambda: sum(two_passes.run(evict)),
        **rivals(x.astype(np.float32, copy=False), *layout[1:], on_gpu=False, more=iree),
    }
    return take_turns(samplers, repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", help="the layouts whose name has this word")
    parser.add_argument("--random", type=int, default=0, help="add so many random layouts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--bundle", type=Path, help="write a bundle for a GPU host instead")
    options = parser.parse_args()
    layouts = {name: layout for name, layout in LAYOUTS.items() if options.only in name}
    if options.bundle:
        write_bundle([trace_of(*item) for item in layouts.items()], options.bundle)
        shutil.copy(var_mean_rivals.__file__, options.bundle / "peers.py")
        return
    layouts.update(random_layouts(options.random, options.seed))
    print_table({name: measure_layout(name, it, options.repeats) for name, it in layouts.items()})


if __name__ == "__main__":
    main()
