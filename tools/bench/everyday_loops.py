"""Loops as users write them: filters, samplers, integrators and their gradients."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import cho_solve
from workloads import Array, Program, indices, normal, positive, seed, workload


def _kalman(f: Array, h: Array, observations: Array) -> Array:
    states, sensors = f.shape[0], h.shape[0]

    def step(state: tuple[Array, Array], y: Array) -> tuple[Any, Array]:
        mean, cov = f @ state[0], f @ state[1] @ f.T + 0.1 * jnp.eye(states)
        root = jnp.linalg.cholesky(h @ cov @ h.T + jnp.eye(sensors))
        gain = cho_solve((root, True), h @ cov).T
        mean = mean + gain @ (y - h @ mean)
        return (mean, cov - gain @ h @ cov), mean

    return lax.scan(step, (jnp.zeros(states), jnp.eye(states)), observations)[1]


def _recurrence(width: int) -> Callable[..., Array]:
    def loss(w: Array, xs: Array) -> Array:
        def step(h: Array, x: Array) -> tuple[Array, Array]:
            h = jnp.tanh(w @ h + x)
            return h, h

        return (lax.scan(step, jnp.zeros(width), xs)[1] ** 2).mean()

    return loss


@workload("control", 50, 20000)
def scan_gradient(n: int) -> Program:
    return jax.grad(_recurrence(5)), [normal(5, 5, scale=0.3), normal(n, 5)]


@workload("control", 20, 3000)
def rnn_gradient(n: int) -> Program:
    return jax.grad(_recurrence(48)), [normal(48, 48, scale=0.1), normal(n, 48)]


@workload("control", 20, 2000)
def nested_loops(n: int) -> Program:
    def leapfrog(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        x, v = state
        v = v - 0.02 * (x**3 + x + 0.3 * v)
        return x + 0.02 * v, v

    def step(x: Array, kick: Array) -> tuple[Array, Array]:
        x = lax.fori_loop(0, 25, leapfrog, (x, kick))[0]
        return x, x

    return (lambda x, kicks: lax.scan(step, x, kicks)[1]), [normal(3), normal(n, 3)]


@workload("control", 100, 100000)
def loop_with_cond(n: int) -> Program:
    def step(level: Array, x: Array) -> tuple[Array, Array]:
        level = lax.cond(x > 0, lambda: 0.5 * level + jnp.sqrt(x), lambda: 0.9 * level - x * x)
        return level, level

    return (lambda xs: lax.scan(step, 0.0, xs)[1]), [normal(n)]


@workload("control", 100, 100000)
def random_gamma(n: int) -> Program:
    return jax.random.gamma, [seed(), positive(n)]


@workload("control", 100, 300007)
def newton_kepler(n: int) -> Program:
    def solve(mean: Array, e: Array) -> Array:
        def residual(x: Array) -> Array:
            return x - e * jnp.sin(x) - mean

        return lax.while_loop(
            lambda x: jnp.abs(residual(x)) > 1e-5,
            lambda x: x - residual(x) / (1 - e * jnp.cos(x)),
            mean,
        )

    return jax.vmap(solve), [normal(n), positive(n) / 3]


@workload("control", 100, 50000)
def rejection_sampling(n: int) -> Program:
    def point_in_disc(key: Array) -> Array:
        def draw(state: tuple[Array, Array]) -> tuple[Array, Array]:
            key, use = jax.random.split(state[0])
            return key, jax.random.uniform(use, (2,), minval=-1)

        return lax.while_loop(lambda s: s[1] @ s[1] > 1, draw, (key, jnp.ones(2)))[1]

    return (lambda key: jax.vmap(point_in_disc)(jax.random.split(key, n))), [seed()]


@workload("control", 20, 2001)
def kalman_tracks(n: int) -> Program:
    inputs = [normal(n, 4, 4, scale=0.2), normal(2, 4), normal(n, 100, 2)]
    return jax.vmap(_kalman, (0, None, 0)), inputs


@workload("control", 20, 2001)
def kalman_one_model(n: int) -> Program:
    inputs = [normal(4, 4, scale=0.2), normal(2, 4), normal(n, 100, 2)]
    return jax.vmap(_kalman, (None, None, 0)), inputs


@workload("control", 30, 10001)
def lorenz_ensemble(n: int) -> Program:
    def step(_: Array, s: Array) -> Array:
        x, y, z = s
        return s + 0.002 * jnp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    return jax.vmap(lambda s: lax.fori_loop(0, 300, step, s)), [normal(n, 3)]


@workload("control", 50, 20000)
def hmm_forward(n: int) -> Program:
    def likelihood(moves: Array, emissions: Array, symbols: Array) -> Array:
        def step(alpha: Array, symbol: Array) -> tuple[Array, Array]:
            alpha = jax.nn.logsumexp(alpha[:, None] + moves, 0) + emissions[symbol]
            scale = jax.nn.logsumexp(alpha)
            return alpha - scale, scale

        return lax.scan(step, jnp.zeros(12), symbols)[1]

    return likelihood, [normal(12, 12), normal(30, 12), indices(30, n)]


@workload("control", 50, 50000)
def garch_gradient(n: int) -> Program:
    def loss(p: Array, returns: Array) -> Array:
        def step(variance: Array, r: Array) -> tuple[Array, Array]:
            return p[0] + 0.1 * p[1] * r * r + 0.4 * p[2] * variance, jnp.log(variance) + r * r / variance

        return lax.scan(step, 1.0, returns)[1].mean()

    return jax.grad(loss), [positive(3), normal(n)]


@workload("control", 50, 5000)
def viterbi(n: int) -> Program:
    def decode(moves: Array, scores: Array) -> Array:
        def forward(best: Array, score: Array) -> tuple[Array, Array]:
            options = best[:, None] + moves
            return options.max(0) + score, options.argmax(0)

        best, origins = lax.scan(forward, jnp.zeros(17), scores)
        return lax.scan(lambda s, origin: (origin[s], s), best.argmax(), origins, reverse=True)[1]

    return decode, [normal(17, 17), normal(n, 17)]


@workload("control", 10, 1003)
def langevin_chains(n: int) -> Program:
    def chain(key: Array, x: Array) -> Array:
        def step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            key, use = jax.random.split(state[0])
            force = jax.grad(lambda x: -jnp.log1p(x @ x) - 0.5 * x @ x)(state[1])
            return key, state[1] + 0.01 * force + 0.14 * jax.random.normal(use, x.shape)

        return lax.fori_loop(0, 200, step, (key, x))[1]

    return (lambda key, x: jax.vmap(chain)(jax.random.split(key, n), x)), [seed(), normal(n, 5)]


@workload("control", 16, 3000)
def tridiagonal_sweeps(n: int) -> Program:
    def solve(below: Array, diagonal: Array, b: Array) -> Array:
        def down(last: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[Any, Any]:
            pivot = 4 + row[1] - row[0] * last[0]
            out = row[0] / pivot, (row[2] - row[0] * last[1]) / pivot
            return out, out

        def up(x: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            x = row[1] - row[0] * x
            return x, x

        rows = lax.scan(down, (0.0, 0.0), (below, diagonal, b))[1]
        return lax.scan(up, 0.0, rows, reverse=True)[1]

    return jax.vmap(solve), [positive(n, 250), positive(n, 250), normal(n, 250)]


@workload("control", 16, 400)
def mandelbrot(n: int) -> Program:
    def escape(c: Array) -> Array:
        _, steps = lax.while_loop(
            lambda s: (jnp.abs(s[0]) < 2) & (s[1] < 60), lambda s: (s[0] ** 2 + c, s[1] + 1), (c, 0)
        )
        return steps

    def image(x: Array, y: Array) -> Array:
        return jax.vmap(jax.vmap(escape))(lax.complex(*jnp.meshgrid(x, y))).astype(jnp.float32)

    return image, [normal(n), normal(n + 3)]


@workload("control", 20, 300)
def edit_distance(n: int) -> Program:
    def distance(a: Array, b: Array) -> Array:
        def row(above: Array, letter: Array) -> tuple[Array, None]:
            def cell(left: Array, x: tuple[Array, ...]) -> tuple[Array, Array]:
                best = jnp.minimum(jnp.minimum(left, x[1]) + 1, x[0] + (x[2] != letter))
                return best, best

            rest = lax.scan(cell, above[0] + 1, (above[:-1], above[1:], b))[1]
            return jnp.concatenate([above[:1] + 1, rest]), None

        return lax.scan(row, jnp.arange(len(b) + 1), a)[0][-1]

    return jax.vmap(distance), [indices(4, n, 70), indices(4, n, 90)]


@workload("control", 10, 400)
def particle_filter(n: int) -> Program:
    def run(key: Array, observations: Array) -> Array:
        def step(x: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            x = 0.9 * x + jax.random.normal(inputs[0], x.shape)
            weights = jax.nn.softmax(-0.5 * (x - inputs[1]) ** 2)
            mean = weights @ x
            return mean + jnp.sqrt(weights @ (x - mean) ** 2) * (x - x.mean()) / x.std(), mean

        return lax.scan(step, jnp.zeros(1500), (jax.random.split(key, n), observations))[1]

    return run, [seed(), normal(n)]


@workload("control", 10, 300)
def gru_sequence(n: int) -> Program:
    def run(w: Array, xs: Array) -> Array:
        def step(h: Array, x: Array) -> tuple[Array, Array]:
            r, z, c = jnp.split(h @ w, 3, -1)
            z = jax.nn.sigmoid(z + x)
            h = (1 - z) * jnp.tanh(x + jax.nn.sigmoid(r) * c) + z * h
            return h, h

        return lax.scan(step, jnp.zeros_like(xs[0]), xs)[1]

    return run, [normal(40, 120, scale=0.1), normal(n, 24, 40)]
