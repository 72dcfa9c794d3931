"""Programs from physics, finance, statistics and graphics, as users write them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from workloads import Array, Program, covariance, indices, normal, positive, seed, workload


@workload("science", 1000, 1_000_003)
def black_scholes_greeks(n: int) -> Program:
    def price(spot: Array, strike: Array, sigma: Array) -> Array:
        d = (jnp.log(spot / strike) + 0.03 + sigma**2 / 2) / sigma
        cdf = jax.scipy.stats.norm.cdf
        return spot * cdf(d) - strike * jnp.exp(-0.03) * cdf(d - sigma)

    return jax.vmap(jax.value_and_grad(price, (0, 2))), [positive(n), positive(n), positive(n)]


@workload("science", 60, 1501)
def lennard_jones_forces(n: int) -> Program:
    def energy(x: Array) -> Array:
        d = x[:, None] - x[None]
        d = d - 9 * jnp.round(d / 9)
        inverse = ((d * d).sum(-1) + 0.5) ** -3
        return jnp.triu(inverse**2 - inverse, 1).sum()

    return jax.grad(energy), [normal(n, 3, scale=3)]


@workload("science", 100, 50_001)
def mixture_em_step(n: int) -> Program:
    def step(x: Array, means: Array, covs: Array) -> Array:
        density = jax.vmap(jax.scipy.stats.multivariate_normal.logpdf, (None, 0, 0))
        weights = jax.nn.softmax(density(x, means, covs), 0)
        means = weights @ x / weights.sum(1, keepdims=True)
        d = x - means[:, None]
        return means, jnp.einsum("kn,kni,knj->kij", weights, d, d)

    return step, [normal(n, 5), normal(7, 5), covariance(7, 5)]


@workload("science", 100, 200_001)
def quaternion_rotation(n: int) -> Program:
    def rotate(q: Array, v: Array) -> Array:
        q = q / jnp.linalg.norm(q)
        t = 2 * jnp.cross(q[1:], v)
        return v + q[0] * t + jnp.cross(q[1:], t)

    return jax.vmap(rotate), [normal(n, 4), normal(n, 3)]


@workload("science", 50, 30_011)
def inverse_and_determinant(n: int) -> Program:
    return (lambda a: (jnp.linalg.inv(a), jnp.linalg.slogdet(a)[1])), [covariance(n, 5)]


@workload("science", 200, 100_003)
def logistic_newton_step(n: int) -> Program:
    def step(x: Array, y: Array, w: Array) -> Array:
        p = jax.nn.sigmoid(x @ w)
        return w - jnp.linalg.solve((x.T * (p * (1 - p))) @ x, x.T @ (p - (y > 0)))

    return step, [normal(n, 23), normal(n), normal(23, scale=0.1)]


@workload("science", 16, 200)
def lattice_boltzmann(n: int) -> Program:
    moves = np.array([(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)])
    weights = (4 / 9 / 4.0 ** np.abs(moves).sum(1)).astype(np.float32)

    def step(_: Array, f: Array) -> Array:
        density = f.sum(-1, keepdims=True)
        u = f @ moves.astype(np.float32) / density
        along = 3 * u @ moves.T.astype(np.float32)
        f += 0.8 * (weights * density * (1 + along + along**2 / 2 - 1.5 * (u * u).sum(-1, keepdims=True)) - f)
        return jnp.stack([jnp.roll(f[..., i], move, (0, 1)) for i, move in enumerate(moves)], -1)

    return (lambda f: lax.fori_loop(0, 20, step, f)), [positive(n, n + 7, 9)]


@workload("science", 20, 4099)
def volume_rendering(n: int) -> Program:
    def render(density: Array, colours: Array) -> Array:
        alpha = 1 - jnp.exp(-0.05 * jax.nn.softplus(density))
        light = jnp.cumprod(jnp.pad(1 - alpha[:, :-1], ((0, 0), (1, 0)), constant_values=1), 1)
        return ((alpha * light)[..., None] * jax.nn.sigmoid(colours)).sum(1)

    return render, [normal(n, 96), normal(n, 96, 3)]


@workload("science", 100, 2003)
def box_overlaps(n: int) -> Program:
    def overlaps(corners: Array, sizes: Array) -> Array:
        low = jnp.maximum(corners[:, None], corners[None])
        high = jnp.minimum((corners + sizes)[:, None], (corners + sizes)[None])
        shared = jnp.clip(high - low, 0).prod(-1)
        return shared / (sizes.prod(-1)[:, None] + sizes.prod(-1)[None] - shared)

    return overlaps, [normal(n, 2), positive(n, 2)]


@workload("science", 50, 2000)
def bootstrap_means(n: int) -> Program:
    def resample(key: Array, x: Array) -> Array:
        return x[jax.random.randint(key, (n, len(x)), 0, len(x))].mean(1)

    return resample, [seed(), normal(777)]


@workload("science", 16, 300)
def sinkhorn(n: int) -> Program:
    def transport(x: Array, y: Array) -> Array:
        cost = ((x[:, None] - y[None]) ** 2).sum(-1)

        def step(_: Array, g: Array) -> Array:
            f = -jax.nn.logsumexp(g - cost, 1)
            return -jax.nn.logsumexp(f[:, None] - cost, 0)

        return lax.fori_loop(0, 30, step, jnp.zeros(len(y)))

    return transport, [normal(n, 2), normal(n + 50, 2)]


@workload("science", 100, 20_000)
def graph_attention(n: int) -> Program:
    def layer(x: Array, w: Array, senders: Array, receivers: Array) -> Array:
        h = x @ w
        scores = jnp.exp(jax.nn.leaky_relu((h[senders] * h[receivers]).sum(-1) / 8))
        total = jax.ops.segment_sum(scores, receivers, n)
        return jax.ops.segment_sum(h[senders] * (scores / total[receivers])[:, None], receivers, n)

    return layer, [normal(n, 33), normal(33, 24, scale=0.15), indices(n, 6 * n), indices(n, 6 * n)]


@workload("science", 32, 2000)
def attention_decoding(n: int) -> Program:
    def decode(q: Array, keys: Array, values: Array) -> Array:
        angles = jnp.arange(n)[:, None] * 0.97 ** jnp.arange(0, 320, 10.0)
        even, odd = keys[..., ::2], keys[..., 1::2]
        cos, sin = jnp.cos(angles), jnp.sin(angles)
        keys = jnp.concatenate([even * cos - odd * sin, even * sin + odd * cos], -1)
        return jnp.einsum("ht,htd->hd", jax.nn.softmax(jnp.einsum("hd,htd->ht", q, keys) / 8), values)

    return decode, [normal(12, 64), normal(12, n, 64), normal(12, n, 64)]


@workload("science", 100, 100_001)
def negative_binomial_gradient(n: int) -> Program:
    def loss(w: Array, shape: Array, x: Array, counts: Array) -> Array:
        p = shape / (shape + jnp.exp(x @ w))
        return -jax.scipy.stats.nbinom.logpmf(counts, shape, p).mean()

    inputs = [normal(6, scale=0.2), positive(1), normal(n, 6), indices(20, n)]
    return jax.grad(loss, (0, 1)), inputs
