"""The measures other than the speed of a warm call. Each yields its cases, with Graft's figure and its peer's."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from graft_command import Graft, output_of
from programs import Instance
from results import Row, rounded

Cases = Iterator[tuple[str, float, float | None]]

FIRST_RESULT = """
import sys
import jax
import numpy as np
jax.config.update("jax_compilation_cache_dir", sys.argv[1])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
x = np.ones(1000, np.float32)
print(jax.jit(lambda x, y: jax.numpy.sqrt(x) + y)(x, x))
"""


def describe_machine() -> dict[str, str]:
    import jax

    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.machine(),
        "cores": str(len(os.sched_getaffinity(0))),
        "jax": jax.__version__,
    }


def machine_limits(graft: Graft, runs: int) -> Row:
    """The best of all the runs, since a limit is what the machine can do."""
    reports = [report for _ in range(runs) for report in graft.suite("^(Copy|Peak)")]

    def best(key: str, label: str) -> float:
        return float(f"{max(report[key] for report in reports if report['label'] == label):.4g}")

    sizes = sorted({int(report["label"]) for report in reports if report["name"].startswith("Copy")})
    limits: Row = {element: best("items_per_second", element) for element in ("f32", "f64")}
    return limits | {"copy": [[size, best("bytes_per_second", str(size))] for size in sizes]}


def _symbolic(graft: Graft, instances: Iterator[Instance]) -> Cases:
    for instance in instances:
        if not (text := instance.symbolic_text()):
            print(f"{instance.workload.name}: skipped, as it has no form for every size", flush=True)
            continue
        with tempfile.TemporaryDirectory() as folder:
            options = instance.save_inputs(folder)
            symbolic, static = (graft.bench(each, *options)["us"] for each in (text, instance.export().text))
        yield instance.workload.name, symbolic, static


def _memory(graft: Graft, instances: Iterator[Instance]) -> Cases:
    import xla_peer

    for instance in instances:
        with tempfile.TemporaryDirectory() as folder:
            figures = graft.bench(instance.export().text, *instance.save_inputs(folder), "--repeat", "1")
        peer = xla_peer.Reference(instance.function, instance.inputs, graft.backend).scratch_bytes()
        yield instance.workload.name, figures["scratch_bytes"] / 1024, peer / 1024


def _shapes(graft: Graft, _: Iterator[Instance]) -> Cases:
    import xla_peer

    (report,) = graft.suite("^ManyShapes")
    shapes = [tuple(shape) for shape in json.loads(report["label"])]
    yield f"`sqrt(x) + y` on {len(shapes)} shapes", 1e3 * report["seconds"], 1e3 * xla_peer.seconds_for_shapes(shapes)


def _startup(graft: Graft, _: Iterator[Instance]) -> Cases:
    import jax
    import numpy as np

    def ms(run: Callable[[], object]) -> float:
        start = time.perf_counter()
        run()
        return 1e3 * (time.perf_counter() - start)

    x = np.ones(1000, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "f.mlir").write_text(jax.jit(lambda x, y: jax.numpy.sqrt(x) + y).lower(x, x).as_text())
        np.savez(f"{folder}/in.npz", x, x)
        command = [graft.path, "run", f"{folder}/f.mlir", "--input", f"{folder}/in.npz", "--backend", graft.backend]
        peer = [sys.executable, "-c", FIRST_RESULT, f"{folder}/xla"]
        for case in ("an empty cache", "a warm cache"):
            graft_ms = ms(lambda: output_of(command, cache=f"{folder}/graft"))
            yield case, graft_ms, ms(lambda: subprocess.run(peer, capture_output=True, check=True))


def _call(graft: Graft, _: Iterator[Instance]) -> Cases:
    import xla_peer

    (report,) = graft.suite("^RepeatedCall")
    yield "µs; XLA's is from Python", 1e6 * report["seconds"], xla_peer.dispatch_us(graft.backend)
    yield "allocations", report["allocations"], None


def _passes(graft: Graft, _: Iterator[Instance]) -> Cases:
    small, large = graft.suite("^AllPasses")
    ops, times = int(large["ops"]), round(large["ops"] / small["ops"])
    yield f"{ops:,} ops, ms", 1e3 * large["seconds"], None
    yield "of which until `simplify` ends, ms", large["simplified_ms"], None
    yield f"growth of the time, for {times} times the ops", large["seconds"] / small["seconds"], None
    yield "growth of the peak memory", large["peak_bytes"] / small["peak_bytes"], None


@dataclass(frozen=True)
class Measure:
    title: str
    cases: Callable[[Graft, Iterator[Instance]], Cases]
    # The headings, if there is a case for each program.
    columns: tuple[str, str] | None = None
    repeats: bool = True


MEASURES = {
    "symbolic": Measure("A symbolic size beside a static one", _symbolic, ("Symbolic, µs", "Static, µs")),
    "shapes": Measure("New shapes, compilation included, ms", _shapes),
    "startup": Measure("A whole process to its first result, ms", _startup),
    "call": Measure("A repeated call of a tiny program", _call),
    "passes": Measure("A large graph through all the passes", _passes),
    "memory": Measure("Scratch memory of a call", _memory, ("Graft, KiB", "XLA, KiB"), repeats=False),
}


def cells_of(measure: Measure, row: Row) -> list[str]:
    """Graft's figure, its peer's, and their ratio: a speed-up, or for each program Graft's over its peer's."""
    own = median(row["graft"])
    if not row["peer"]:
        return [rounded(own), "", ""]
    peer = median(row["peer"])
    top, bottom = (own, peer) if measure.columns else (peer, own)
    return [rounded(own), rounded(peer), f"{rounded(top / bottom)}x" if bottom else ""]
