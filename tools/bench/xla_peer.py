"""Times a program under XLA, whose results the others must match."""

import time
from typing import Any

import jax
import numpy as np
from timing import Timing, queued_us, waited_us
from workloads import WORKLOADS, Program

TOLERANCE = 1e-3


def describe(backend: str) -> str:
    return f"jax {jax.__version__} on {jax.devices(backend)[0].device_kind}"


def _measure(program: Program, backend: str) -> tuple[Timing, list[np.ndarray]]:
    function, inputs = program
    on_device = jax.device_put(inputs, jax.devices(backend)[0])
    lowered = jax.jit(function).lower(*on_device)
    start = time.perf_counter()
    compiled = lowered.compile()
    compile_ms = 1e3 * (time.perf_counter() - start)
    us = (waited_us if backend == "cpu" else queued_us)(lambda: compiled(*on_device), jax.block_until_ready)
    return Timing(us, compile_ms), [np.asarray(result) for result in jax.tree.leaves(compiled(*on_device))]


def dispatch_us(backend: str) -> float:
    """What Python adds to each call. On a GPU that overlaps the work, and can't be taken off."""
    return _measure((lambda x: -x, [np.ones(1, np.float32)]), backend)[0].us


class Reference:
    """Fresh inputs for one program, with XLA's time and results."""

    def __init__(self, name: str, n: int, backend: str) -> None:
        program = WORKLOADS[name].build(n)
        self.inputs = program[1]
        self.timing, self._results = _measure(program, backend)

    def save_inputs(self, path: str) -> None:
        np.savez(path, *self.inputs)

    def check_file(self, path: str) -> None:
        with np.load(path) as archive:
            self.check(list(archive.values()))

    def check(self, results: list[Any]) -> None:
        if [(a.shape, a.dtype) for a in results] != [(e.shape, e.dtype) for e in self._results]:
            raise RuntimeError("the results' types differ from XLA's")
        for all_actual, all_expected in zip(results, self._results, strict=True):
            # A random matrix may be singular in f32, and a norm says nothing of infinities.
            finite = np.isfinite(all_expected)
            if not np.array_equal(all_actual[~finite], all_expected[~finite], equal_nan=True):
                raise RuntimeError("wrong result: the infinities and NaNs differ from XLA's")
            actual, expected = all_actual[finite], all_expected[finite]
            difference = np.linalg.norm(actual.astype(np.complex128) - expected)
            allowed = TOLERANCE * np.linalg.norm(expected.astype(np.complex128)) if expected.dtype.kind in "fc" else 0
            if not difference <= allowed:
                raise RuntimeError(f"wrong result: off by {difference:.3g}, allowed {allowed:.3g}")
