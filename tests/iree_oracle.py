"""A second opinion: compile with IREE for this processor and run the result."""

import numpy as np


def run_with_iree(text, function, inputs):
    import iree.compiler
    import iree.runtime

    flags = ["--iree-llvmcpu-target-cpu=generic", "--iree-input-demote-f64-to-f32=false"]
    binary = iree.compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    results = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")[function](*inputs)
    results = results if isinstance(results, tuple | list) else [results]
    return [np.array(result.to_host()) for result in results]
