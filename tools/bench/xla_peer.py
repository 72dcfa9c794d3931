"""Times a program under XLA, whose results the others must match."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from timing import queued_us, waited_us

# For the norm of an error, as a share of the result's.
TOLERANCE = 1e-3
HALF_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Timing:
    us: float
    compile_ms: float


def describe(backend: str) -> str:
    return f"jax {jax.__version__} on {jax.devices(backend)[0].device_kind}"


def dispatch_us(backend: str) -> float:
    """What Python adds to each call. On a GPU that overlaps the work, and can't be taken off."""
    return Reference(lambda x: -x, [np.ones(1, np.float32)], backend).measure().us


def seconds_for_shapes(shapes: list[tuple[int, ...]]) -> float:
    """The time of one call of sqrt(x) + y on each shape, of which XLA has seen none."""
    jax.clear_caches()
    function = jax.jit(lambda x, y: jax.numpy.sqrt(x) + y)
    inputs = jax.device_put([np.ones(shape, np.float32) for shape in shapes])
    start = time.perf_counter()
    for x in inputs:
        function(x, x).block_until_ready()
    return time.perf_counter() - start


class Reference:
    """One program and its inputs."""

    def __init__(self, function: Callable[..., Any], inputs: list[Any], backend: str) -> None:
        self.inputs, self._function, self._backend = inputs, function, backend
        self._on_device = jax.device_put(inputs, jax.devices(backend)[0])
        self._results: list[Any] = []

    def _compile(self) -> tuple[Any, float]:
        jax.clear_caches()
        lowered = jax.jit(self._function).lower(*self._on_device)
        start = time.perf_counter()
        return lowered.compile(), 1e3 * (time.perf_counter() - start)

    def measure(self) -> Timing:
        """Also keeps the results, for `check`."""
        compiled, compile_ms = self._compile()
        timer = waited_us if self._backend == "cpu" else queued_us
        us = timer(lambda: compiled(*self._on_device), jax.block_until_ready)
        self._results = [np.asarray(result) for result in jax.tree.leaves(compiled(*self._on_device))]
        return Timing(us, compile_ms)

    def scratch_bytes(self) -> int:
        return int(self._compile()[0].memory_analysis().temp_size_in_bytes)

    def check_file(self, path: str) -> None:
        with np.load(path) as archive:
            # A file holds bf16 as two bytes of no type.
            self.check([x.view(jax.numpy.bfloat16) if x.dtype.kind == "V" else x for x in archive.values()])

    def check(self, results: list[Any]) -> None:
        if [(a.shape, a.dtype) for a in results] != [(e.shape, e.dtype) for e in self._results]:
            raise RuntimeError("the results' types differ from XLA's")
        for actual, expected in zip(results, self._results, strict=True):
            if expected.dtype.kind in "biu":
                if wrong := np.count_nonzero(actual != expected):
                    raise RuntimeError(f"wrong result: {wrong} integers differ from XLA's")
                continue
            wide = np.complex128 if expected.dtype.kind == "c" else np.float64
            _check_floats(
                actual.astype(wide), expected.astype(wide), HALF_TOLERANCE if expected.itemsize == 2 else TOLERANCE
            )


def _check_floats(actual: Any, expected: Any, tolerance: float) -> None:
    # A random matrix may be singular in f32, and a norm says nothing of infinities.
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        raise RuntimeError("wrong result: the infinities and NaNs differ from XLA's")
    # np.linalg.norm would wake the threads of NumPy's BLAS, which then spin through the next timing.
    difference, size = (np.sqrt(np.sum(abs(x) ** 2)) for x in (actual[finite] - expected[finite], expected[finite]))
    if not difference <= tolerance * size:
        raise RuntimeError(f"wrong result: off by {difference:.3g}, allowed {tolerance * size:.3g}")
