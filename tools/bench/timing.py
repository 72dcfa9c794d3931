"""Times a call in the two ways that `graft bench` does."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def first_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[0][:200]


def waited_us(call: Callable[[], Any], wait: Callable[[Any], Any]) -> float:
    """The median time of a call that is waited for."""
    wait(call())
    samples: list[float] = []
    deadline = time.perf_counter() + 0.5
    while len(samples) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        wait(call())
        samples.append(time.perf_counter() - start)
    return 1e6 * statistics.median(samples)


def queued_us(call: Callable[[], Any], wait: Callable[[Any], Any]) -> float:
    """The median time for each of many calls that a GPU takes back to back."""

    def seconds_each(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        return (time.perf_counter() - start) / calls

    wait(call())
    calls = 1 + int(min(max(0.02 / seconds_each(1), 1), 200))
    return 1e6 * statistics.median(seconds_each(calls) for _ in range(5))
