"""Compare one-pass variance algorithms, on which the form of `fuse-var-mean` rests.

Each adds strictly in order, the worst that a backend may do. The table is the relative error of
the variance of f32 data, against an extended-precision answer.

    python -m benchmarks.var_mean_accuracy
"""

import numpy as np

from ir import reference
from ir.functions import entry_points
from ir.load import parse
from passes.base import apply
from passes.var_mean import FuseVarMean
from tests.passes.var_mean_programs import VarMean

COUNT = 10_000_000
BLOCK = 1000


def total(values):
    return np.add.accumulate(values, axis=-1)[..., -1]


def two_passes(x):
    return total((x - total(x) / x.size) ** 2) / x.size


def sum_of_squares(x):
    return total(x * x) / x.size - (total(x) / x.size) ** 2


def shifted(x):
    return sum_of_squares(x - x[0])


def chan(means, squares, count):
    """Merge equal blocks one after another."""
    mean, merged = means[0], squares[0]
    for seen, (other, more) in enumerate(zip(means[1:], squares[1:], strict=True), 1):
        delta = other - mean
        mean += delta / (seen + 1)
        merged += more + delta * delta * (count * seen / (seen + 1))
    return merged / (count * len(means))


def welford_chan(x):
    blocks = x.reshape(-1, BLOCK)
    means, squares = np.zeros((2, len(blocks)), x.dtype)
    for seen, column in enumerate(blocks.T, 1):
        delta = column - means
        means += delta / seen
        squares += delta * (column - means)
    return chan(means, squares, BLOCK)


def shifted_blocks(x):
    blocks = x.reshape(-1, BLOCK)
    offsets = blocks - blocks[:, :1]
    first, second = total(offsets), total(offsets * offsets)
    return chan(blocks[:, 0] + first / BLOCK, second - first * first / BLOCK, BLOCK)


def the_pass(x):
    after = apply(FuseVarMean(), parse(str(VarMean(x.shape, (0,))))).after
    return reference.run(entry_points(after.root)[0], [x, x]).outputs[0]


METHODS = {
    "Two passes, f32": two_passes,
    "Sum of squares, f32": sum_of_squares,
    "Sum of squares, f64": lambda x: sum_of_squares(x.astype(np.float64)),
    "Welford in blocks, Chan merge, f32": welford_chan,
    "Shifted blocks, Chan merge, f32": shifted_blocks,
    "Shifted sums, f32": shifted,
    "Shifted sums, f64": lambda x: shifted(x.astype(np.float64)),
    "`fuse-var-mean` on `reference`": the_pass,
}


def main():
    noise = np.random.default_rng(0).standard_normal(COUNT)
    data = {f"mean 1e{power}": np.float32(noise + 10.0**power) for power in (3, 4, 5)}
    data["mean 1e5, first element 0"] = np.concatenate([np.float32([0]), data["mean 1e5"][1:]])
    exact = {name: x.astype(np.longdouble).var() for name, x in data.items()}
    print(f"| Method | {' | '.join(data)} |\n|---{'|---' * len(data)}|")
    for method, variance in METHODS.items():
        errors = (abs(np.float32(variance(x)) / exact[name] - 1) for name, x in data.items())
        print(f"| {method} | {' | '.join(f'{float(error):.0e}' for error in errors)} |")


if __name__ == "__main__":
    main()
