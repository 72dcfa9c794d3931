"""Times Graft beside its peers on the same programs and inputs, and checks that the results agree.

    python3 tools/bench/compare.py build/graft [NAME_OR_GROUP ...] [--backend cuda] [--size small]

XLA needs jax and scipy, and torch.compile needs those and torch. A peer that is absent is skipped.
Without jax, give --programs; Graft is then timed on random inputs, and its results go unchecked.
Exits 1 on a wrong result, or when the geometric mean is under --at-least.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import programs
from gpu import Gpu
from timing import Timing

# XLA at its best. Under glibc's defaults it faults in fresh pages for every large result,
# which makes it up to four times slower and says nothing about its kernels.
PEER_SETTINGS = {
    "GLIBC_TUNABLES": f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 34}:glibc.malloc.arena_max=1",
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
MEMORY_BOUND = {"sqrt_add", "bias_gelu", "adam", "transpose_add", "softmax", "layer_norm", "column_variance"}
MEMORY_BOUND |= {"dropout", "trsm_4", "trsm_16"}
# The orders of the batched solves. The single one's order is its size.
SOLVE_ORDERS = {"trsm_4": 4, "trsm_16": 16, "trsm_single": None}
COLUMNS = ["n", "Graft", "XLA", "torch", "speed-up", "compile ms", "XLA's ms"]
GPU_COLUMNS = ["cuBLAS", "of copy", "host"]


@dataclass
class Row:
    graft: Timing
    host_us: float | None
    peers: dict[str, Timing] = field(default_factory=dict)

    def speedup(self) -> float | None:
        return min(peer.us for peer in self.peers.values()) / self.graft.us if self.peers else None


def first_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[0][:200]


def open_peer(module: str, title: str, backend: str) -> Any:
    try:
        peer = importlib.import_module(module)
        print(f"{title}: {peer.describe(backend)}")
    except Exception as error:  # A peer that can't start fails in its own ways.
        print(f"{title}: skipped ({first_line(error)})")
        return None
    return peer


def print_cells(name: str, cells: Iterable[str]) -> None:
    print(f"{name:21}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def cell(value: float | None, form: str = "{:.1f}") -> str:
    return "-" if value is None else form.format(value)


class Comparison:
    def __init__(self, graft: str, backend: str) -> None:
        self.graft, self.backend = graft, backend
        self.rows: dict[str, Row] = {}
        self.failures = 0
        self.gpu = Gpu() if backend == "cuda" else None
        if self.gpu:
            if self.gpu.is_emulated:
                print("The GPU is emulated, so these times mean nothing.")
            self.bandwidth = self.gpu.copy_bandwidth()
            print(f"copy bandwidth: {self.bandwidth / 1e3:.0f} GB/s, read plus written")
        self.xla = open_peer("xla_peer", "XLA", backend)
        self.torch = open_peer("torch_peer", "torch.compile", backend) if self.xla else None
        if not self.xla:
            print("torch.compile, and the check of Graft's results: skipped (they need XLA)")
        dispatch_us = self.xla.dispatch_us(backend) if self.xla else 0
        self.overhead_us = 0 if self.gpu else dispatch_us
        if self.xla:
            fate = "is the least that it can show" if self.gpu else "is taken off its times"
            print(f"XLA's call from Python takes {dispatch_us:.1f} us, which {fate}")
        print("Times are in us. The speed-up is over the better of XLA and torch. A dash is a figure not measured.")
        print_cells("", COLUMNS + (GPU_COLUMNS if self.gpu else []))

    def run_graft(self, program: programs.Exported, reference: Any) -> Row:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "program.mlir").write_text(program.text)
            command = [self.graft, "bench", f"{folder}/program.mlir", "--json", "--backend", self.backend]
            if reference:
                reference.save_inputs(f"{folder}/in.npz")
                command += ["--input", f"{folder}/in.npz", "--output", f"{folder}/out.npz"]
            else:
                command += ["--random-inputs"]
            environment = {k: v for k, v in os.environ.items() if k not in PEER_SETTINGS}
            environment["GRAFT_CACHE_DIR"] = f"{folder}/cache"
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(done.stderr.strip() or f"graft ended with status {done.returncode}")
            if reference:
                reference.check_file(f"{folder}/out.npz")
        figures = json.loads(done.stdout)
        us = figures["queued_us" if self.gpu else "median_us"]
        return Row(Timing(us, figures["compile_ms"]), figures.get("host_us"))

    def run_torch(self, name: str, reference: Any) -> dict[str, Timing]:
        if not self.torch or name not in self.torch.PROGRAMS:
            return {}
        try:
            timing, results = self.torch.measure(name, reference.inputs, self.backend)
            reference.check(results)
        except Exception as error:  # Its compiler's errors have no common class.
            print(f"{name}: torch.compile skipped ({first_line(error)})")
            return {}
        return {"torch": timing}

    def run_cublas(self, program: programs.Exported) -> float | None:
        if not self.gpu or program.name not in SOLVE_ORDERS:
            return None
        order = SOLVE_ORDERS[program.name]
        try:
            return self.gpu.trsm_us(program.n, order) if order else self.gpu.trsm_us(1, program.n)
        except (RuntimeError, OSError) as error:
            print(f"{program.name}: cuBLAS skipped ({first_line(error)})")
            return None

    def add(self, program: programs.Exported) -> None:
        try:
            reference = self.xla.Reference(program.name, program.n, self.backend) if self.xla else None
            row = self.run_graft(program, reference)
        except (RuntimeError, OSError) as error:
            self.failures += 1
            print(f"{program.name:21}FAILED: {first_line(error)}", flush=True)
            return
        if reference:
            row.peers["xla"] = Timing(max(reference.timing.us - self.overhead_us, 1), reference.timing.compile_ms)
            row.peers |= self.run_torch(program.name, reference)
        self.rows[program.name] = row
        xla, torch = row.peers.get("xla"), row.peers.get("torch")
        cells = [str(program.n), *(cell(t.us if t else None) for t in (row.graft, xla, torch))]
        cells += [
            cell(row.speedup(), "{:.2f}x"),
            *(cell(t.compile_ms if t else None, "{:.0f}") for t in (row.graft, xla)),
        ]
        if self.gpu:
            share = program.traffic / row.graft.us / self.bandwidth if program.name in MEMORY_BOUND else None
            cells += [cell(self.run_cublas(program)), cell(share, "{:.0%}"), cell(row.host_us)]
        print_cells(program.name, cells)

    def summarise(self) -> float:
        """Returns the geometric mean of the speed-ups, or 0 if there are none."""
        speedups = {name: speedup for name, row in self.rows.items() if (speedup := row.speedup())}
        summary, mean = f"{len(self.rows)} timed, {self.failures} failed", 0.0
        if speedups:
            mean, worst = statistics.geometric_mean(speedups.values()), min(speedups, key=speedups.__getitem__)
            compiles = (row.peers["xla"].compile_ms / row.graft.compile_ms for row in self.rows.values())
            summary += f"; geometric mean {mean:.2f}x, worst {speedups[worst]:.2f}x ({worst})"
            summary += f", compilation {statistics.geometric_mean(compiles):.2f}x"
        print(summary)
        return mean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graft")
    parser.add_argument("only", nargs="*", help="programs or groups (default: all)")
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--size", choices=programs.SIZES, default="large")
    parser.add_argument("--at-least", type=float, default=0, help="the geometric mean speed-up to require")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scale", type=float, default=1, help="multiplies every size")
    source.add_argument("--programs", type=Path, help="a folder that programs.py exported to")
    options = parser.parse_intermixed_args()
    try:
        comparison = Comparison(options.graft, options.backend)
        if options.programs:
            chosen = programs.load(options.programs, options.size, set(options.only))
        else:
            chosen = list(programs.export(options.size, set(options.only), options.scale))
    except ImportError as error:
        sys.exit(f"{error}; install jax and scipy, or give --programs")
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))
    for program in chosen:
        comparison.add(program)
    mean = comparison.summarise()
    return int(comparison.failures > 0 or not comparison.rows or mean < options.at_least)


if __name__ == "__main__":
    if not PEER_SETTINGS.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, "-B", *sys.argv], os.environ | PEER_SETTINGS)
    sys.exit(main())
