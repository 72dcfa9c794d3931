"""Everyday programs that sort, scan, pool, gather and scatter, written as a JAX user writes them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from workloads import Array, Program, indices, normal, positive, workload


def in_bf16(function: Any) -> Any:
    """The inputs and results stay f32, which NumPy's files can hold."""
    return lambda x: function(x.astype(jnp.bfloat16)).astype(jnp.float32)


@workload("sorting", 1001, 1_000_003)
def sort_long(n: int) -> Program:
    return jnp.sort, [normal(n)]


@workload("sorting", 1001, 700_001)
def sort_integers(n: int) -> Program:
    return jnp.sort, [indices(1 << 30, n)]


@workload("sorting", 1001, 200_003)
def sort_f64(n: int) -> Program:
    return jnp.sort, [normal(n).astype(np.float64)]


@workload("sorting", 777, 300_007)
def argsort_long(n: int) -> Program:
    return jnp.argsort, [normal(n)]


@workload("sorting", 7, 1111)
def sort_columns(n: int) -> Program:
    return (lambda x: jnp.sort(x, axis=0)), [normal(365, n)]


@workload("sorting", 5, 50_001)
def sort_short_rows(n: int) -> Program:
    return jnp.sort, [normal(n, 9)]


@workload("sorting", 3, 5001)
def argsort_rows_bf16(n: int) -> Program:
    return in_bf16(lambda x: jnp.argsort(x, descending=True)), [normal(n, 100)]


@workload("sorting", 500, 200_003)
def lexsort(n: int) -> Program:
    return (lambda day, price: jnp.lexsort((price, day))), [indices(365, n), normal(n)]


@workload("sorting", 3, 301)
def quantiles(n: int) -> Program:
    return (lambda x: jnp.quantile(x, jnp.array([0.05, 0.5, 0.95]), axis=1)), [normal(n, 2001)]


@workload("sorting", 1, 64)
def top_k_logits(n: int) -> Program:
    return (lambda x: lax.top_k(x, 40)), [normal(n, 50_257)]


@workload("sorting", 9, 30_001)
def top_k_experts(n: int) -> Program:
    return (lambda x: lax.top_k(x, 4)), [normal(n, 60)]


@workload("sorting", 100, 500_001)
def searchsorted(n: int) -> Program:
    return jnp.searchsorted, [np.sort(normal(10_001)), normal(n)]


@workload("scans", 3, 3001)
def cumsum_rows(n: int) -> Program:
    return (lambda x: jnp.cumsum(x, axis=1)), [normal(n, 1003)]


@workload("scans", 30, 3001)
def cumsum_columns(n: int) -> Program:
    return (lambda x: jnp.cumsum(x, axis=0)), [normal(n, 1003)]


@workload("scans", 3, 777)
def cumsum_f64(n: int) -> Program:
    return (lambda x: jnp.cumsum(x, axis=1)), [normal(n, 1501).astype(np.float64)]


@workload("scans", 1001, 5_000_011)
def cumsum_long(n: int) -> Program:
    return jnp.cumsum, [normal(n)]


@workload("scans", 3, 1001)
def cumlogsumexp(n: int) -> Program:
    return (lambda x: lax.cumlogsumexp(x, axis=1, reverse=True)), [normal(n, 777)]


@workload("scans", 2, 501)
def drawdown(n: int) -> Program:
    def worst(growth: Array) -> Array:
        wealth = jnp.cumprod(1 + 0.01 * growth, axis=1)
        return (1 - wealth / lax.cummax(wealth, axis=1)).max(1)

    return worst, [normal(n, 2520)]


def max_pool(x: Array, size: int) -> Array:
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), "SAME")


def average_pool(x: Array) -> Array:
    return lax.reduce_window(x, 0.0, lax.add, (1, 1, 2, 2), (1, 1, 2, 2), "VALID") / 4


@workload("pooling", 1, 16)
def max_pool_3x3(n: int) -> Program:
    return (lambda x: max_pool(x, 3)), [normal(n, 57, 57, 64)]


@workload("pooling", 1, 16)
def max_pool_gradient(n: int) -> Program:
    return jax.grad(lambda x: (max_pool(x, 3) ** 2).sum()), [normal(n, 57, 57, 48)]


@workload("pooling", 1, 16)
def max_pool_gradient_nchw(n: int) -> Program:
    def loss(x: Array) -> Array:
        return (lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID") ** 2).sum()

    return jax.grad(loss), [normal(n, 24, 62, 62)]


@workload("pooling", 1, 16)
def average_pool_gradient(n: int) -> Program:
    return jax.value_and_grad(lambda x: (average_pool(x) ** 2).mean()), [normal(n, 24, 90, 90)]


@workload("pooling", 1001, 1_000_003)
def moving_average(n: int) -> Program:
    return (lambda x: lax.reduce_window(x, 0.0, lax.add, (50,), (1,), "VALID") / 50), [normal(n)]


@workload("scatters", 64, 16_001)
def embedding_gradient(n: int) -> Program:
    def loss(table: Array, ids: Array, target: Array) -> Array:
        return ((table[ids] - target) ** 2).sum()

    return jax.grad(loss), [normal(10_007, 200), indices(10_007, n), normal(n, 200)]


@workload("scatters", 1000, 3_000_017)
def bincount(n: int) -> Program:
    return (lambda i: jnp.bincount(i, length=257)), [indices(257, n)]


@workload("scatters", 1000, 1_000_003)
def histogram(n: int) -> Program:
    return (lambda x: jnp.histogram(x, bins=50, range=(-4, 4))[0]), [normal(n)]


@workload("scatters", 300, 300_007)
def segment_max(n: int) -> Program:
    return (lambda x, i: jax.ops.segment_max(x, i, 30)), [normal(n, 24), indices(30, n)]


@workload("scatters", 100, 100_003)
def sparse_matrix_vector(n: int) -> Program:
    def product(values: Array, rows: Array, columns: Array, x: Array) -> Array:
        return jax.ops.segment_sum(values * x[columns], rows, n, indices_are_sorted=True)

    return product, [normal(15 * n), np.sort(indices(n, 15 * n)), indices(n, 15 * n), normal(n)]


@workload("gathers", 4, 4001)
def take_along_axis(n: int) -> Program:
    return (lambda x, i: jnp.take_along_axis(x, i, axis=1)), [normal(n, 501), indices(501, n, 300)]


@workload("gathers", 20, 901)
def bilinear(n: int) -> Program:
    def sample(image: Array, y: Array, x: Array) -> Array:
        return jax.scipy.ndimage.map_coordinates(image, [250 * y, 250 * x], order=1, mode="nearest")

    return sample, [normal(511, 513), positive(n, n), positive(n, n)]
