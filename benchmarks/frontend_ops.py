"""Hold the direct torch and StableHLO handlers, and `to-linalg`, against PyTorch and JAX.

Each small program is exported, then run twice on the reference: as it is, and lowered.
It runs again with NaN and infinities among its inputs; differences there are listed but do not
fail the script, as the frameworks' own fast kernels depart from their documented formulas.
Needs `torch` and `jax`:

    python -m benchmarks.frontend_ops [WORD]...     only the programs that mention a WORD
"""

import re
import sys
import warnings
from collections import Counter
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import lax

from benchmarks.exporting import from_jax, from_torch
from ir.errors import Fault, Unsupported
from ir.functions import entry_points
from ir.load import parse
from ir.reference import run
from passes.to_linalg import runnable

RANDOM = np.random.default_rng(0)
INPUTS = {
    "x": RANDOM.normal(size=(3, 4, 5)).astype(np.float32),
    "y": RANDOM.normal(size=(4, 1)).astype(np.float32),
    "m": RANDOM.normal(size=(5, 5)).astype(np.float32),
    "v": RANDOM.normal(size=5).astype(np.float32),
    "c": RANDOM.uniform(0.5, 2, size=4).astype(np.float32),
    "p": RANDOM.uniform(0.1, 0.9, size=(3, 4, 5)).astype(np.float32),
    "h": RANDOM.normal(size=(4, 5)).astype(np.float16),
    "s": np.array([np.nan, np.inf, -np.inf, -0.0, 2.5], np.float32),
    "n": RANDOM.integers(-9, 9, size=(4, 5)).astype(np.int32),
    "d": np.array([3, -2, 5, -7, 1], np.int32),
    "u": RANDOM.integers(1, 255, size=(4, 5)).astype(np.uint8),
    "i": np.array([2, 0, 2, 1], np.int32),
    "img": RANDOM.normal(size=(2, 4, 7, 6)).astype(np.float32),
    "w": RANDOM.normal(size=(4, 2, 3, 2)).astype(np.float32),
}
SPECIAL = {name: INPUTS[name].copy() for name in ("x", "p", "img")}
for array in SPECIAL.values():
    array.flat[[1, 27, 43, 50, 51]] = np.nan, np.inf, -np.inf, 0.0, -0.0

TORCH = """
x + y; torch.add(x, y, alpha=2); torch.sub(n, v, alpha=3); 1 - x; x * n; h * v; h + 0.1; n / d
n + 0.5; u + u; u * d; n // d; n % d; torch.fmod(n, d); x % 0.7; x // y; -n; n.abs(); x.sign()
torch.div(n, d, rounding_mode='trunc'); torch.div(x, y, rounding_mode='floor'); n**2; p**y; 2**x
s**0.5; x.floor(); x.ceil(); (n / 2).round(); x.trunc(); torch.atan2(x, y); torch.maximum(x, s)
p.exp() + p.log() + p.log2() + p.log10() + p.log1p() + p.expm1() + p.sqrt() + p.rsqrt()
p.sin() + p.cos() + p.tan() + p.asin() + p.acos() + p.atan(); p.sinh() + p.cosh() + p.tanh()
x.erf(); n.exp(); p.reciprocal(); x.clamp(-0.5, 0.5); s.clamp(min=0); torch.minimum(x, y)
torch.addcmul(x, y, v, value=2); torch.addcdiv(x, y, p, value=2); torch.lerp(x, p, 0.3)
x > y; n >= 0.5; h == h.float(); s != s; (x < 0) & (y > 0) | ~(p <= 0.5); n ^ d; s.isnan()
s.isinf(); torch.logical_and(n, d); torch.where(x > 0, x, y); torch.where(n > 0, n, 0.5)
x.masked_fill(y > 0, -1e9); (x * 9).to(torch.int32); s.bool(); n.double(); x.half(); u.float()
F.relu(s); F.relu6(x * 9); F.leaky_relu(x, 0.2); F.elu(x); F.gelu(x); F.gelu(x, approximate='tanh')
x.sigmoid(); F.logsigmoid(x); F.silu(x); F.softplus(x * 20); F.mish(x); F.hardswish(x * 3)
F.hardsigmoid(x * 3); F.hardtanh(x); F.dropout(x, 0.5, False)
u.to(torch.int32); u + d; u / d; u > 130; u > d; u.max(); u.argmax(1); u.clamp(9, 200); u // 3
u * 0.5
torch.where(n > 0, u, d); torch.maximum(u, u[0]); u.cumsum(0); u.sort()[0]; u % 7; u >> 1
u.sqrt(); u.abs()
torch.cat([u, n]); p * 0 + 0.1 > 0.1; n + (n > 0); (n > 0).float(); F.max_pool2d(img.half(), 2)
x.sum(); x.sum((0, -1), keepdim=True); u.sum(1); (n > 0).sum(); x.mean(); x.mean(1); h.mean(0)
p.prod(1); x.amax((0, 1)); x.min(); x.max(1); x.min(-1, keepdim=True); s.max(); x.argmax()
x.argmin(1, keepdim=True); (n > 5).any(0); (n > -9).all(); x.cumsum(1); n.cumsum(0); p.cumprod(2)
x.var(); x.var(1, correction=0); x.std((0, 2))
torch.var_mean(x, (0, 2), correction=2, keepdim=True)
torch.var_mean(h); y.var(1); x.logsumexp(1); torch.linalg.vector_norm(x, 3, 1); F.normalize(x)
x.softmax(1); h.log_softmax(-1); F.layer_norm(x, (4, 5)); F.layer_norm(x, (5,), v, v)
F.rms_norm(x, (5,), v); F.group_norm(img, 2, c, c); F.instance_norm(img, weight=c)
F.batch_norm(img, c, c, c, c); F.batch_norm(x, None, None, None, c, True)
torch.native_batch_norm(x, c, c, None, None, True, 0.1, 1e-5)
torch.ops.aten._native_batch_norm_legit_functional(x, c, c, c, c, True, 0.1, 1e-5)
x.reshape(6, -1); x.flatten(1); x.unflatten(1, (2, 2)); y.squeeze(); y.squeeze(0); x.unsqueeze(-1)
x.permute(2, 0, 1); x.transpose(0, -1); m.t(); x.movedim(0, 2); y.expand(2, -1, 3)
y.repeat(2, 1, 3)
x[1, -3:, ::2]; x.narrow(1, -3, 2); x.flip(0, 2); x.roll(2, 1); m.tril(-1); x.triu(1); m.diagonal(1)
torch.cat([n, y], 1); torch.stack([x, p], 1); x.split(2, 2); x.split([1, 3], 1); x.chunk(2)
x.unbind(0)
x.repeat_interleave(2, 1); torch.slice_scatter(m, m[:2], 0, 1, 5, 2)
torch.select_scatter(m, v, 1, 2)
F.pad(x, (1, -2, -1, 3), value=7); F.pad(n, (-5, 2), value=3); F.pad(v, (-2, -2)) + m
F.pad(x, (2, 1), 'reflect'); F.pad(img, (2, 1, 0, 3), 'replicate'); F.pad(x, (2, 1), 'circular')
torch.arange(5) * v; torch.arange(1, 2, 0.2) + v; torch.full((2, 1), 3) + v; torch.eye(5) + m
torch.zeros_like(n) + torch.ones(5); x.new_ones(5) * v; torch.linspace(0, 1, 5) + v
x[i.long()]; x[:, i.long(), i.long()]; x.index_select(2, i); F.embedding(i, m)
F.one_hot(i.long(), 3)
m.gather(1, i.long()[:, None]); v.scatter_add(0, i.long(), c); v.scatter(0, i.long()[:2], c)
v.index_put((i.long(),), c, accumulate=True); x.sort(1); (n // 4).sort(dim=1, descending=True)
x.topk(2)
x @ m; x @ v; v @ v; torch.bmm(x, x.transpose(1, 2)); torch.addmm(v, m, m, beta=2, alpha=3)
F.linear(x, m, v); torch.outer(v, c); torch.einsum('abc,cd->dba', x, m)
F.conv2d(img, w, c, (2, 1), (1, 2), (1, 2), 2); F.conv2d(img[:, :2], w, padding='same')
F.conv1d(x, w[..., 0], None, 2, 1, 1, 2); F.conv_transpose2d(img, w, c, 2, 1, 1, 2)
F.max_pool2d(img, 3, 2, 1); F.max_pool2d(img, 2, 2, 0, (2, 1), True); F.max_pool1d(x, 2)
F.avg_pool2d(img, 3, 2, 1); F.avg_pool2d(img, 3, 2, 1, True, False)
F.avg_pool2d(img, 3, 2, 1, True)
F.adaptive_avg_pool2d(img, 1); F.adaptive_avg_pool2d(img, (3, 4))
F.scaled_dot_product_attention(img, img, img)
F.scaled_dot_product_attention(x, p, x, is_causal=True)
F.scaled_dot_product_attention(x, p, x, y > 0, scale=0.3)
F.scaled_dot_product_attention(x, p, x, c)
F.scaled_dot_product_attention(img, img[:, :2], img[:, 2:], enable_gqa=True)
F.mse_loss(x, p); F.cross_entropy(x[0], i.long()); F.nll_loss(x[0], i.long(), v, ignore_index=0)
"""

JAX = """
x + y - v * p / 3; n // d; n % d; lax.div(d, d - 1); lax.rem(d, d - 1); u // u[0]; u + u; p**y; n**3
jnp.maximum(x, s); jnp.clip(s, -1, 1); jnp.sign(s); jnp.abs(n); jnp.round(n / 2); lax.round(n / 2)
jnp.floor(x) + jnp.ceil(x); jnp.arctan2(x, y); jnp.exp(p) + jnp.expm1(p) + jnp.log(p) + jnp.log1p(p)
jnp.sin(p) + jnp.cos(p) + jnp.tan(p) + jnp.tanh(p); jnp.sqrt(p) + lax.rsqrt(p) + jnp.cbrt(p)
jnp.arcsin(p) + jnp.sinh(p) + jnp.arctanh(p); lax.erf(x); lax.erfc(x); lax.logistic(x)
jnp.isfinite(s)
~n & d | n ^ 5; n << (d + 7); n >> (d + 7); lax.shift_right_logical(d, d + 7); lax.clz(n); u >> 3
lax.population_count(n); x >= y; u > 130; jnp.where(s == s, x, y); (x * 9).astype(jnp.int32)
s.astype(jnp.int32); u.astype(jnp.float32); n.astype(bool); x.astype(jnp.float16) * h
n.view(jnp.uint8)
x.view(jnp.int32); jax.nn.gelu(x); jax.nn.softmax(x, 1); jax.nn.log_softmax(x); jax.nn.one_hot(i, 3)
x.sum((0, 2)); x.max(1); u.min(); p.prod(0); (n > 0).any(1); x.mean(); x.var(1, ddof=1); h.std()
x.argmax(1); s.argmin(); x[:0].sum(0); jnp.cumsum(x, 1); lax.cummax(n, 0, reverse=True)
x.reshape(6, 10).T; x[::2, 1:3, ::-1]; jnp.concatenate([x, p], 1); jnp.tile(y, (2, 3)); jnp.tril(m)
lax.broadcast_in_dim(y, (2, 4, 3), (1, 2)); jnp.pad(x, 1); jnp.pad(v, 2, 'reflect')
jnp.roll(m, 2, 1)
lax.pad(m, 7.0, [(-1, 2, 1), (2, -3, 0)]); lax.pad(v, 7.0, [(-6, 3, 0)])
lax.pad(v, 7.0, [(-3, -3, 2)])
lax.dynamic_slice(m, (d[0], d[2]), (3, 2)); lax.dynamic_update_slice(m, m[:2, :2], (d[2], d[4]))
m[i]; x[:, i, i]; jnp.take_along_axis(x[0], i[:, None], 1); m[d]; jnp.take(v, d, mode='fill')
jax.vmap(lambda row, at: lax.dynamic_slice(row, (at,), (2,)))(m, d)
v.at[i].add(c); m.at[i[:2]].set(v); m.at[:, i].max(c); v.at[d].add(v)
jax.ops.segment_sum(x[0], i, 3)
jnp.sort(x, 1); jnp.argsort(n); jnp.sort(s); lax.sort((n[0], v), num_keys=2); lax.top_k(x, 2)
x @ m; v @ v; n @ d; jnp.einsum('abc,dbc->bda', x, p); jnp.outer(v, c)
jnp.fft.rfft(x[..., :4]).imag
lax.conv_general_dilated(img, w, (2, 1), 'SAME', feature_group_count=2)
lax.conv_general_dilated(img[:, :2], w, (1, 1), ((1, -1), (2, 0)), (2, 1), (1, 2))
lax.conv_general_dilated(img[..., :2], w, (1, 1), 'VALID', None, None, ('NHWC', 'OIWH', 'CNWH'))
jax.grad(lambda k: (lax.conv(img[:, :2], k, (1, 2), 'SAME') ** 2).sum())(w)
lax.reduce_window(img, -jnp.inf, lax.max, (1, 1, 3, 2), (1, 1, 2, 2), 'SAME')
lax.reduce_window(m, 0.0, lax.add, (2, 2), (1, 2), ((1, 0), (0, 1)), (2, 1), (1, 2))
jax.grad(lambda a: lax.reduce_window(a, -jnp.inf, lax.max, (3, 2), (1, 2), 'SAME').sum())(m)
lax.fori_loop(0, d[0], lambda k, a: a * 0.5 + k, x); lax.scan(lambda a, row: (a + row, a), v, m)
lax.cond(d[0] > 0, jnp.sin, jnp.cos, x); lax.switch(d[2], [jnp.sin, jnp.cos, jnp.exp], v)
"""


def function_of(expression):
    """The expression as a function of the inputs that it mentions, and their names."""
    scope = {"torch": torch, "F": torch.nn.functional, "jax": jax, "jnp": jnp, "lax": lax}
    names = [name for name in INPUTS if name in re.findall(r"\w+", expression)]
    return eval(f"lambda {', '.join(names)}: {expression}", scope), names


def export_torch(function, inputs, core=False):
    return from_torch(function, *map(torch.from_numpy, inputs), core=core)


def call_torch(function, inputs):
    results = function(*map(torch.from_numpy, inputs))
    return results if isinstance(results, tuple) else [results]


def export_jax(function, inputs):
    return from_jax(function, *inputs)


def call_jax(function, inputs):
    return jax.tree.leaves(jax.jit(function)(*inputs))


FRAMEWORKS = {
    "torch": (TORCH, export_torch, call_torch),
    "core": (TORCH, partial(export_torch, core=True), call_torch),
    "jax": (JAX, export_jax, call_jax),
}


def outcome(snapshot, inputs, expected, lower):
    try:
        (function,) = entry_points((runnable(snapshot) if lower else snapshot).root, "main")
        outputs = run(function, inputs).outputs
    except Unsupported as error:
        return "unchecked", error.cause
    except Fault as error:
        return "wrong", error.cause
    for output, wanted in zip(outputs, map(np.asarray, expected), strict=True):
        tolerance = 5e-3 if wanted.dtype == np.float16 else 2e-5
        if (output.shape, output.dtype) != (wanted.shape, wanted.dtype):
            return "wrong", f"{output.dtype}{output.shape}, not {wanted.dtype}{wanted.shape}"
        wrong = ~np.isclose(output, wanted, tolerance, tolerance, equal_nan=True)
        if wrong.any():
            return "wrong", f"{output[wrong][:5]}, not {wanted[wrong][:5]}"
    return "right", ""


def check(framework, expression, counts):
    _, export, call = FRAMEWORKS[framework]
    function, names = function_of(expression)
    snapshot = parse(export(function, [INPUTS[name] for name in names]))
    for family, arrays in (("finite", INPUTS), ("special", INPUTS | SPECIAL)):
        if family == "special" and SPECIAL.keys().isdisjoint(names):
            continue
        inputs = [arrays[name] for name in names]
        expected = call(function, inputs)
        for way in ("direct", "lowered"):
            verdict, why = outcome(snapshot, inputs, expected, lower=way == "lowered")
            counts[framework, way, family, verdict] += 1
            if verdict == "wrong" or (verdict, family) == ("unchecked", "finite"):
                print(f"{verdict} ({way}, {family}) {framework}: {expression}\n    {why}")


def main(words):
    warnings.simplefilter("ignore")
    counts = Counter()
    for framework, (programs, _, _) in FRAMEWORKS.items():
        for expression in map(str.strip, programs.strip().replace("\n", ";").split(";")):
            if not words or any(word in f"{framework}: {expression}" for word in words):
                check(framework, expression, counts)
    for key, count in sorted(counts.items()):
        print(*key, count)
    return any(key[-2:] == ("finite", "wrong") for key in counts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
