"""The benchmark programs, written as a JAX user writes them.

Each builder takes a size and returns the function and its inputs. A module of further programs imports
`workload` from here, and is named in compare.py's --module.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import cho_solve, solve_triangular

Array = Any  # One of JAX's tracers, or a structure of them.
Program = tuple[Callable[..., Any], list[np.ndarray]]
Builder = Callable[[int], Program]


@dataclass(frozen=True)
class Workload:
    name: str
    module: str
    group: str
    build: Builder
    sizes: dict[str, int]
    symbolic: bool


WORKLOADS: dict[str, Workload] = {}
_random = np.random.default_rng(0)


def workload(group: str, small: int, large: int, symbolic: bool = False) -> Callable[[Builder], Builder]:
    """With `symbolic`, Graft compiles the program for any size, and XLA for the one."""

    def register(build: Builder) -> Builder:
        name, module = build.__name__, build.__module__
        if name in WORKLOADS:
            raise RuntimeError(f"{module} and {WORKLOADS[name].module} both have a program {name}")
        WORKLOADS[name] = Workload(name, module, group, build, {"small": small, "large": large}, symbolic)
        return build

    return register


def normal(*shape: int, scale: float = 1.0) -> np.ndarray:
    return (scale * _random.standard_normal(shape)).astype(np.float32)


def positive(*shape: int) -> np.ndarray:
    return _random.uniform(0.5, 2.0, shape).astype(np.float32)


def indices(limit: int, *shape: int) -> np.ndarray:
    return _random.integers(0, limit, shape, dtype=np.int32)


def seed() -> np.ndarray:
    return _random.integers(0, 2**32, 2, dtype=np.uint32)


def triangular(batch: int, n: int) -> np.ndarray:
    return np.tril(normal(batch, n, n, scale=1 / n)) + np.eye(n, dtype=np.float32)


def covariance(batch: int, n: int) -> np.ndarray:
    root = triangular(batch, n)
    return root @ root.transpose(0, 2, 1)


def _layer_norm(x: Array, gain: Array, bias: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * gain + bias


def solve_lower(a: Array, b: Array) -> Array:
    return solve_triangular(a, b, lower=True)


@workload("elementwise", 1000, 1 << 24)
def sqrt_add(n: int) -> Program:
    return (lambda x, y: jnp.sqrt(x) + y), [positive(n), normal(n)]


@workload("elementwise", 16, 4096)
def bias_gelu(n: int) -> Program:
    return (lambda x, b: jax.nn.gelu(x + b)), [normal(n, 3072), normal(3072)]


@workload("elementwise", 5000, 1 << 22)
def adam(n: int) -> Program:
    def step(p: Array, g: Array, m: Array, v: Array) -> Array:
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return p - 1e-3 * m / (jnp.sqrt(v) + 1e-8), m, v

    return step, [normal(n), normal(n), normal(n), positive(n)]


@workload("elementwise", 100, 3000)
def transpose_add(n: int) -> Program:
    return (lambda x, y: x.T + y), [normal(n, n), normal(n, n)]


@workload("reduce", 16, 8192)
def softmax(n: int) -> Program:
    return jax.nn.softmax, [normal(n, 1000)]


@workload("reduce", 16, 8192)
def layer_norm(n: int) -> Program:
    return _layer_norm, [normal(n, 768), normal(768), normal(768)]


@workload("reduce", 100, 20000)
def column_variance(n: int) -> Program:
    return (lambda x: x.var(0)), [normal(n, 500)]


@workload("reduce", 128, 4096)
def nbody(n: int) -> Program:
    def forces(x: Array, mass: Array) -> Array:
        d = x[None] - x[:, None]
        return (d * (mass * lax.rsqrt((d * d).sum(-1) + 0.01) ** 3)[..., None]).sum(1)

    return forces, [normal(n, 3), positive(n)]


@workload("rng", 1000, 1 << 22)
def random_normal(n: int) -> Program:
    return (lambda key: jax.random.normal(key, (n,))), [seed()]


@workload("rng", 8, 4096)
def dropout(n: int) -> Program:
    def drop(key: Array, x: Array) -> Array:
        return jnp.where(jax.random.bernoulli(key, 0.9, x.shape), x / 0.9, 0)

    return drop, [seed(), normal(n, 1024)]


@workload("rng", 256, 65536)
def asian_option(n: int) -> Program:
    def price(key: Array) -> Array:
        paths = 100 * jnp.exp(jnp.cumsum(0.0002 + 0.02 * jax.random.normal(key, (n, 64)), 1))
        return jnp.maximum(paths.mean(1) - 100, 0).mean()

    return price, [seed()]


@workload("loops", 100, 100000)
def pendulum_rk4(n: int) -> Program:
    def step(s: Array, force: Array) -> Array:
        def slope(s: Array) -> Array:
            return jnp.stack([s[1], force - jnp.sin(s[0]) - 0.5 * s[1]])

        k1 = slope(s)
        k2 = slope(s + 0.005 * k1)
        k3 = slope(s + 0.005 * k2)
        s = s + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + slope(s + 0.01 * k3))
        return s, s

    return (lambda s, forces: lax.scan(step, s, forces)[1]), [normal(2, scale=0.3), normal(n, scale=3)]


@workload("loops", 50, 10000)
def kalman_filter(n: int) -> Program:
    def run(f: Array, h: Array, observations: Array) -> Array:
        def step(state: Array, y: Array) -> Array:
            mean, cov = f @ state[0], f @ state[1] @ f.T + 0.1 * jnp.eye(6)
            root = jnp.linalg.cholesky(h @ cov @ h.T + jnp.eye(3))
            gain = cho_solve((root, True), h @ cov).T
            mean = mean + gain @ (y - h @ mean)
            return (mean, cov - gain @ h @ cov), mean

        return lax.scan(step, (jnp.zeros(6), jnp.eye(6)), observations)[1]

    return run, [normal(6, 6, scale=0.15), normal(3, 6), normal(n, 3)]


@workload("loops", 32, 512)
def heat_stencil(n: int) -> Program:
    def step(_: Array, u: Array) -> Array:
        return u.at[1:-1, 1:-1].set(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))

    return (lambda u: lax.fori_loop(0, 100, step, u)), [normal(n, n)]


@workload("loops", 100, 20000)
def metropolis(n: int) -> Program:
    def chain(key: Array, x: Array) -> Array:
        def step(x: Array, key: Array) -> Array:
            move, coin = jax.random.split(key)
            y = x + 0.3 * jax.random.normal(move, x.shape)
            x = jnp.where(jnp.log(jax.random.uniform(coin)) < 0.5 * (x @ x - y @ y), y, x)
            return x, x

        return lax.scan(step, x, jax.random.split(key, n))[1]

    return chain, [seed(), normal(8)]


@workload("solve", 64, 100000)
def trsm_4(n: int) -> Program:
    return solve_lower, [triangular(n, 4), normal(n, 4, 4)]


@workload("solve", 16, 10000)
def trsm_16(n: int) -> Program:
    return solve_lower, [triangular(n, 16), normal(n, 16, 16)]


@workload("solve", 100, 2048)
def trsm_single(n: int) -> Program:
    return solve_lower, [triangular(1, n)[0], normal(n, n)]


@workload("solve", 64, 86268)
def general_solve_3(n: int) -> Program:
    return jnp.linalg.solve, [covariance(n, 3)[:, ::-1].copy(), normal(n, 3, 1)]


@workload("solve", 32, 20000)
def gaussian_log_density(n: int) -> Program:
    return jax.vmap(jax.scipy.stats.multivariate_normal.logpdf), [normal(n, 8), normal(n, 8), covariance(n, 8)]


@workload("solve", 64, 2000)
def gaussian_process(n: int) -> Program:
    def predict(x: Array, y: Array, query: Array) -> Array:
        def kernel(a: Array, b: Array) -> Array:
            return jnp.exp(-0.5 * ((a[:, None] - b[None]) ** 2).sum(-1))

        root = jnp.linalg.cholesky(kernel(x, x) + jnp.eye(n))
        cross = kernel(x, query)
        return cross.T @ cho_solve((root, True), y), 1 - (solve_lower(root, cross) ** 2).sum(0)

    return predict, [normal(n, 4), normal(n), normal(n // 4, 4)]


@workload("indexing", 4, 1024)
def sort_rows(n: int) -> Program:
    return jnp.sort, [normal(n, 1000)]


@workload("indexing", 1000, 1 << 20)
def segment_sum(n: int) -> Program:
    return (lambda x, i: jax.ops.segment_sum(x, i, 1000)), [normal(n, 16), indices(1000, n)]


@workload("indexing", 16, 8192)
def embedding_bag(n: int) -> Program:
    return (lambda table, i: table[i].mean(1)), [normal(50000, 128), indices(50000, n, 20)]


@workload("models", 8, 512)
def mlp_train_step(n: int) -> Program:
    def loss(w: Array, x: Array, labels: Array) -> Array:
        logits = jax.nn.relu(jax.nn.relu(x @ w[0]) @ w[1]) @ w[2]
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    def step(x: Array, labels: Array, *w: Array) -> Array:
        return [p - 0.1 * g for p, g in zip(w, jax.grad(loss)(w, x, labels), strict=True)]

    weights = [normal(a, b, scale=a**-0.5) for a, b in [(784, 256), (256, 256), (256, 10)]]
    return step, [normal(n, 784), indices(10, n), *weights]


@workload("models", 8, 1024)
def transformer_block(n: int) -> Program:
    def block(x: Array, qkv: Array, out: Array, up: Array, down: Array) -> Array:
        q, k, v = (_layer_norm(x, 1, 0) @ qkv).reshape(n, 3, 8, 64).transpose(1, 2, 0, 3)
        scores = jnp.where(jnp.tri(n, dtype=bool), q @ k.transpose(0, 2, 1) / 8, -jnp.inf)
        x = x + (jax.nn.softmax(scores) @ v).transpose(1, 0, 2).reshape(n, 512) @ out
        return x + jax.nn.gelu(_layer_norm(x, 1, 0) @ up) @ down

    shapes = [(512, 1536), (512, 512), (512, 2048), (2048, 512)]
    return block, [normal(n, 512), *(normal(a, b, scale=a**-0.5) for a, b in shapes)]


@workload("models", 1, 16)
def conv_block(n: int) -> Program:
    def block(x: Array, w1: Array, w2: Array) -> Array:
        def conv(x: Array, w: Array) -> Array:
            return lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))

        y = jax.nn.relu(x + conv(jax.nn.relu(conv(x, w1)), w2))
        return lax.reduce_window(y, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")

    return block, [normal(n, 56, 56, 64), normal(3, 3, 64, 64, scale=0.04), normal(3, 3, 64, 64, scale=0.04)]
