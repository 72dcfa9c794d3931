"""Writes the JAX exports in this folder, each with inputs and JAX's results.

It needs jax 0.10.2, flax, optax and numpyro. With a folder as its argument, it writes every program there
instead, static and symbolic, for cpu, cuda and both; GRAFT_EXPORTS then points exports_test at them.
"""

import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
from numpyro.infer.util import log_density

PLATFORMS = {"cpu": ["cpu"], "cuda": ["cuda"], "both": ["cpu", "cuda"]}
random = np.random.default_rng(0)


def normal(*shape: int) -> Any:
    return random.normal(size=shape).astype(np.float32)


def integers(bound: int, *shape: int) -> Any:
    return random.integers(bound, size=shape, dtype=np.int32)


@dataclass
class Program:
    function: Callable[..., Any]
    arguments: Callable[[int], tuple[Any, ...]]  # For a size n.
    shapes: tuple[str | None, ...]  # Of each argument, in a symbolic export.
    kept: tuple[bool, str]  # The form in this folder: whether it is symbolic, and its platforms.
    constraints: tuple[str, ...] = ()


def training_step() -> Program:
    model = nn.Sequential([nn.Dense(5), nn.gelu, nn.Dense(3)])
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(0.01))
    params = model.init(jax.random.key(0), normal(1, 4))

    def step(params: Any, state: Any, x: Any, labels: Any) -> Any:
        def loss(params: Any) -> Any:
            return optax.softmax_cross_entropy_with_integer_labels(model.apply(params, x), labels).mean()

        value, gradients = jax.value_and_grad(loss)(params)
        updates, state = optimizer.update(gradients, state, params)
        return value, optax.apply_updates(params, updates), state

    return Program(
        step,
        lambda n: (params, optimizer.init(params), normal(n, 4), integers(3, n)),
        (None, None, "n, 4", "n"),
        (True, "cpu"),
    )


def attention() -> Program:
    embed, attend, norm = nn.Embed(7, 4), nn.MultiHeadDotProductAttention(num_heads=2), nn.LayerNorm()
    key, x = jax.random.key(1), normal(1, 2, 4)
    params = embed.init(key, integers(7, 1)), attend.init(key, x), norm.init(key, x)

    def predict(tokens: Any) -> Any:
        x = embed.apply(params[0], tokens)
        x = norm.apply(params[2], x + attend.apply(params[1], x, mask=nn.make_causal_mask(tokens)))
        return jax.lax.top_k(x[:, -1], 2)

    return Program(predict, lambda n: (integers(7, n - 3, n),), ("b, n",), (True, "cuda"))


def convolution() -> Program:
    model = nn.Conv(2, (3, 3), strides=2)
    params = model.init(jax.random.key(2), normal(1, 4, 4, 1))

    def pooled(params: Any, images: Any) -> Any:
        return nn.max_pool(nn.relu(model.apply(params, images)), (2, 2)).mean()

    return Program(
        jax.value_and_grad(pooled), lambda n: (params, normal(n, 6, 6, 1)), (None, "n, 6, 6, 1"), (False, "cpu")
    )


def recurrence() -> Program:
    cell = nn.GRUCell(3)
    params = cell.init(jax.random.key(3), normal(3), normal(2))

    def run(xs: Any) -> Any:
        return jax.lax.scan(lambda state, x: cell.apply(params, state, x), jnp.zeros(3), xs)

    return Program(run, lambda n: (normal(n, 2),), ("n, 2",), (True, "cpu"))


def regression() -> Program:
    def model(x: Any, counts: Any) -> None:
        scale = numpyro.sample("scale", dist.Gamma(2.0, 1.0))
        weights = numpyro.sample("weights", dist.StudentT(4.0, 0.0, scale).expand([3]).to_event(1))
        numpyro.sample("counts", dist.Poisson(jnp.exp(x @ weights)), obs=counts)

    def density(params: Any, x: Any, counts: Any) -> Any:
        return log_density(model, (x, counts), {}, params)[0]

    return Program(
        jax.value_and_grad(density),
        lambda n: ({"scale": np.float32(0.7), "weights": normal(3) / 3}, normal(n, 3), integers(5, n)),
        (None, "n, 3", "n"),
        (False, "cuda"),
    )


def gaussian_process() -> Program:
    def fit(x: Any, y: Any) -> Any:
        kernel = jnp.exp(-((x[:, None] - x) ** 2)) + jnp.eye(x.shape[0])
        return jsp.linalg.cho_solve(jsp.linalg.cho_factor(kernel, lower=True), y), jnp.linalg.solve(kernel, y)

    return Program(fit, lambda n: (normal(n), normal(n)), ("n", "n"), (True, "both"))


def series() -> Program:
    def describe(x: Any, start: Any) -> Any:
        window = jax.lax.dynamic_slice_in_dim(x, start, x.shape[0] // 2)
        return jnp.cumsum(x[::2] - x[1::2]), jnp.sort(window), jsp.special.logsumexp(jnp.pad(jnp.diff(x), 1))

    return Program(describe, lambda n: (normal(2 * n), np.int32(2)), ("2*n", None), (True, "cpu"), ("n >= 2",))


def pendulum() -> Program:
    def step(s: Any, force: Any) -> Any:
        def slope(s: Any) -> Any:
            return jnp.stack([s[1], force - jnp.sin(s[0]) - 0.5 * s[1]])

        k1 = slope(s)
        k2 = slope(s + 0.05 * k1)
        k3 = slope(s + 0.05 * k2)
        s = s + 0.1 / 6 * (k1 + 2 * k2 + 2 * k3 + slope(s + 0.1 * k3))
        return s, s

    def run(s: Any, forces: Any) -> Any:
        return jax.lax.scan(step, s, forces)[1]

    return Program(run, lambda n: (normal(2), normal(n)), (None, "n"), (True, "cpu"))


def kalman() -> Program:
    def run(f: Any, h: Any, observations: Any) -> Any:
        def step(state: Any, y: Any) -> Any:
            mean, cov = f @ state[0], f @ state[1] @ f.T + 0.1 * jnp.eye(6)
            root = jnp.linalg.cholesky(h @ cov @ h.T + jnp.eye(3))
            gain = jsp.linalg.cho_solve((root, True), h @ cov).T
            mean = mean + gain @ (y - h @ mean)
            return (mean, cov - gain @ h @ cov), mean

        return jax.lax.scan(step, (jnp.zeros(6), jnp.eye(6)), observations)[1]

    shapes = (None, None, "n, 3")
    return Program(run, lambda n: (0.15 * normal(6, 6), normal(3, 6), normal(n, 3)), shapes, (True, "cpu"))


def metropolis() -> Program:
    def step(x: Any, key: Any) -> Any:
        move, coin = jax.random.split(key)
        y = x + 0.3 * jax.random.normal(move, x.shape)
        x = jnp.where(jnp.log(jax.random.uniform(coin)) < 0.5 * (x @ x - y @ y), y, x)
        return x, x

    def chain(x: Any, keys: Any) -> Any:
        return jax.lax.scan(step, x, keys)[1]

    def arguments(n: int) -> tuple[Any, ...]:
        return normal(8), np.asarray(jax.random.split(jax.random.PRNGKey(n), n))

    return Program(chain, arguments, (None, "n, 2"), (True, "cpu"))


def draws() -> Program:
    def draw(data: Any, x: Any) -> Any:
        threefry, philox = jax.random.wrap_key_data(data[:2]), jax.random.wrap_key_data(data, impl="rbg")
        return [
            jax.random.normal(threefry, x.shape, jnp.float32),
            jax.random.uniform(threefry, x.shape, jnp.float16),
            jax.random.bits(threefry, x.shape, jnp.uint32),
            jax.random.bits(philox, x.shape, jnp.uint8),
            jax.random.uniform(philox, x.shape, jnp.bfloat16).astype(jnp.float32),
            jax.random.bernoulli(philox, x),
        ]

    return Program(
        draw,
        lambda n: (random.integers(2**32, size=4, dtype=np.uint32), np.full((n, 15), 0.3, np.float32)),
        (None, "n, c"),
        (True, "cpu"),
    )


def write(program: Program, symbolic: bool, platforms: str, stem: Path) -> None:
    """The archive's members are `CALL.inputN` and `CALL.resultN`."""
    calls = [program.arguments(n) for n in ((5, 9) if symbolic else (5,))]
    function = jax.jit(program.function, keep_unused=True)
    specs = calls[0]
    if symbolic:
        specs = jax.export.symbolic_args_specs(specs, program.shapes, constraints=program.constraints)
    exported = jax.export.export(function, platforms=PLATFORMS[platforms])(*specs)
    stem.with_suffix(".mlir").write_text(exported.mlir_module())
    arrays: dict[str, Any] = {}
    for call, arguments in enumerate(calls):
        for kind, tree in (("input", arguments), ("result", function(*arguments))):
            arrays |= {f"{call}.{kind}{i}": np.asarray(leaf) for i, leaf in enumerate(jax.tree.leaves(tree))}
    np.savez_compressed(stem.with_suffix(".npz"), **arrays)


def main() -> None:
    jax.config.update("jax_traceback_in_locations_limit", 0)  # They would hold paths.
    makers = (training_step, attention, convolution, recurrence, regression, gaussian_process, series)
    for make in (*makers, pendulum, kalman, metropolis, draws):
        program = make()
        if len(sys.argv) == 1:
            write(program, *program.kept, Path(__file__).parent / make.__name__)
            continue
        for symbolic, platforms in itertools.product((False, True), PLATFORMS):
            form = "symbolic" if symbolic else "static"
            write(program, symbolic, platforms, Path(sys.argv[1]) / f"{make.__name__}-{form}-{platforms}")


if __name__ == "__main__":
    main()
