"""Times solves and factorisations of many sizes beside XLA on the CPU, and checks that the results agree.

    python3 tools/bench/sweep.py build/graft                      # a third of the grid
    python3 tools/bench/sweep.py build/graft --every 1 --ops cholesky --orders 24 25 --types f64

Each time is that of the quickest call in a short window, since few calls give no steady median.
Other work on the machine can spoil a whole window, so a point that misses is timed again for longer.
Needs jax and scipy. Exits 1 on a wrong result, or if a point is under --at-least.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from graft_command import Graft, restart_with_peer_settings
from workloads import solve_lower

OPS: dict[str, Callable[..., Any]] = {
    "triangular": solve_lower,
    "cholesky": jnp.linalg.cholesky,
    "general": jnp.linalg.solve,
}
TYPES: dict[str, np.dtype[Any]] = {"f32": np.dtype(np.float32), "f64": np.dtype(np.float64)}
ORDERS = [1, 2, 3, 5, 8, 13, 21, 32, 47, 64, 97, 128]
SIDES = [1, 3, 30, 1000]
BATCHES = [1, 7, 300, 100_000]
WINDOW_US = 30_000
# Larger batches repeat this many matrices, since making them takes longer than solving them.
DISTINCT = 61


@dataclass(frozen=True)
class Point:
    op: str
    type: str
    order: int
    sides: int
    batch: int

    def bytes_each(self) -> int:
        return int(self.order * (self.order + self.sides) * TYPES[self.type].itemsize)

    def operands(self) -> list[np.ndarray]:
        """Well conditioned, so that both systems' results must agree closely."""
        random, n = np.random.default_rng(0), self.order
        count = min(self.batch, DISTINCT)
        a = random.uniform(-1, 1, (count, n, n)) / n
        a = a + a.transpose(0, 2, 1) + 3 * np.eye(n)
        if self.op == "general":
            a = np.stack([random.permutation(matrix) for matrix in a])
        operands = [a, random.uniform(-1, 1, (count, n, self.sides))] if self.sides else [a]
        return [x.astype(TYPES[self.type])[np.arange(self.batch) % count] for x in operands]


def points(options: argparse.Namespace) -> Iterator[Point]:
    """Each `every`th diagonal of the grid, so that all the values of each axis still meet the others'."""
    seen = set()
    for op in options.ops:
        axes: list[list[Any]] = [
            options.types,
            options.orders,
            [0] if op == "cholesky" else options.sides,
            options.batches,
        ]
        for place in itertools.product(*(range(len(axis)) for axis in axes)):
            point = Point(op, *(axis[i] for axis, i in zip(axes, place, strict=True)))
            point = replace(point, batch=min(point.batch, (options.megabytes << 20) // point.bytes_each()))
            if sum(place) % options.every == options.offset and point.batch > 0 and point not in seen:
                seen.add(point)
                yield point


def time_xla(function: Callable[..., Any], operands: list[np.ndarray], window_us: int) -> tuple[float, np.ndarray, str]:
    on_device = jax.device_put(operands, jax.devices("cpu")[0])
    lowered = jax.jit(function).lower(*on_device)
    compiled = lowered.compile()
    result = np.array(compiled(*on_device))
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < window_us:
        start = time.perf_counter()
        compiled(*on_device).block_until_ready()
        samples.append(1e6 * (time.perf_counter() - start))
    return min(samples), result, lowered.as_text()


def time_graft(graft: Graft, text: str, operands: list[np.ndarray], calls: int) -> tuple[dict[str, float], np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        inputs, output = f"{folder}/in.npz", f"{folder}/out.npy"
        np.savez(inputs, *operands)
        return graft.bench(text, "--repeat", str(calls), "--input", inputs, "--output", output), np.load(output)


def measure(point: Point, graft: Graft, dispatch_us: float, window_us: int) -> tuple[float, str]:
    """Returns the speed-up, and the figures to print."""
    operands = point.operands()
    xla_us, expected, text = time_xla(OPS[point.op], operands, window_us)
    xla_us = max(xla_us - dispatch_us, 1)
    figures, actual = time_graft(graft, text, operands, calls=min(max(int(window_us / xla_us), 5), 1000))
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        raise RuntimeError("the result's type differs from XLA's")
    error = np.abs(actual - expected).max()
    if not error <= 100 * np.finfo(expected.dtype).eps:
        raise RuntimeError(f"wrong result: off by {error:.3g}")
    speedup = xla_us / figures["min_us"]
    return speedup, f"{xla_us:12.1f}{figures['min_us']:12.2f}{speedup:9.2f}x{figures['compile_ms']:12.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graft")
    parser.add_argument("--ops", nargs="+", choices=list(OPS), default=list(OPS))
    parser.add_argument("--types", nargs="+", choices=list(TYPES), default=list(TYPES))
    parser.add_argument("--orders", nargs="+", type=int, default=ORDERS)
    parser.add_argument("--sides", nargs="+", type=int, default=SIDES, help="numbers of right-hand sides")
    parser.add_argument("--batches", nargs="+", type=int, default=BATCHES)
    parser.add_argument("--megabytes", type=int, default=256, help="batches shrink until the operands fit this")
    parser.add_argument("--every", type=int, default=3, help="takes one in so many of the grid's points")
    parser.add_argument("--offset", type=int, default=0, help="which of those; from 0")
    parser.add_argument("--at-least", type=float, default=0.95, help="required speed-up at each point")
    options = parser.parse_args()
    if min(options.every, *options.orders, *options.sides, *options.batches) < 1:
        parser.error("sizes and --every must be at least 1")

    dispatch_us = time_xla(lambda x: -x, [np.ones(1, np.float32)], WINDOW_US)[0]
    print(f"jax {jax.__version__}. Its call from Python takes {dispatch_us:.1f} us, which is taken off its times.")
    print(
        f"{'':15}{'order':>6}{'sides':>6}{'batch':>8}{'XLA us':>12}{'Graft us':>12}{'speed-up':>10}{'compile ms':>12}"
    )
    speedups, failures = {}, 0
    for point in points(options):
        print(f"{point.op:11}{point.type:4}{point.order:6}{point.sides or '':6}{point.batch:8}", end="")
        try:
            for window_us in (WINDOW_US, 20 * WINDOW_US):
                speedups[point], figures = measure(point, Graft(options.graft, "cpu"), dispatch_us, window_us)
                if speedups[point] >= options.at_least:
                    break
            print(figures + ("" if window_us == WINDOW_US else "  (timed again)"), flush=True)
        except (RuntimeError, OSError) as error:
            failures += 1
            print(f"  FAILED: {error}", flush=True)
    for op in options.ops:
        if own := {point: speedup for point, speedup in speedups.items() if point.op == op}:
            worst = min(own, key=own.__getitem__)
            median = statistics.median(own.values())
            print(f"{op}: {len(own)} points, median {median:.2f}x, worst {own[worst]:.2f}x at {worst}")
    return int(failures > 0 or not speedups or min(speedups.values()) < options.at_least)


if __name__ == "__main__":
    restart_with_peer_settings()
    with jax.enable_x64(True):
        sys.exit(main())
