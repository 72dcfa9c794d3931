"""Times warm calls of programs, in Graft and its peers, and checks that the results agree."""

import importlib
import json
import tempfile
from collections.abc import Iterable
from statistics import median
from typing import Any

import operations
from gpu import Gpu
from graft_command import Graft
from programs import Exported, Instance
from results import Results, Row, note, speedup
from timing import first_line

MEMORY_BOUND = {"sqrt_add", "bias_gelu", "adam", "transpose_add", "softmax", "layer_norm", "column_variance"}
MEMORY_BOUND |= {"dropout", "trsm_4", "trsm_16"}
# The orders of the batched solves. The single one's order is its size.
SOLVE_ORDERS = {"trsm_4": 4, "trsm_16": 16, "trsm_single": None}
COLUMNS = ["n", "Graft", "XLA", "torch", "speed-up", "compile ms", "XLA's ms"]


def open_peer(module: str, title: str, backend: str) -> Any:
    try:
        peer = importlib.import_module(module)
        print(f"{title}: {peer.describe(backend)}")
    except Exception as error:  # A peer that can't start fails in its own ways.
        print(f"{title}: skipped ({first_line(error)})")
        return None
    return peer


def print_cells(name: str, cells: Iterable[str]) -> None:
    print(f"{name:24}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def cell(value: float | list[float] | None, form: str = "{:.1f}") -> str:
    return "-" if value is None else form.format(median(value) if isinstance(value, list) else value)


class Comparison:
    def __init__(self, graft: Graft, runs: int, results: Results) -> None:
        self.graft, self.backend, self.runs, self.results = graft, graft.backend, runs, results
        self.gpu = Gpu() if self.backend == "cuda" else None
        if self.gpu:
            if self.gpu.is_emulated:
                print("The GPU is emulated, so these times mean nothing.")
            self.bandwidth = self.gpu.copy_bandwidth()
            print(f"copy bandwidth: {self.bandwidth / 1e3:.0f} GB/s, read plus written")
        self.xla = open_peer("xla_peer", "XLA", self.backend)
        self.torch = open_peer("torch_peer", "torch.compile", self.backend) if self.xla else None
        if not self.xla:
            print("torch.compile, and the check of Graft's results: skipped (they need XLA)")
        dispatch_us = self.xla.dispatch_us(self.backend) if self.xla else 0
        self.overhead_us = 0 if self.gpu else dispatch_us
        if self.xla:
            fate = "is the least that it can show" if self.gpu else "is taken off its times"
            print(f"XLA's call from Python takes {dispatch_us:.1f} us, which {fate}")

    def print_heading(self) -> None:
        print("Times are in us. The speed-up is over the better of XLA and torch. A dash is a figure not measured.")
        print_cells("", COLUMNS + (["cuBLAS", "of copy", "host"] if self.gpu else ["of limit"]))

    def _run_torch(self, name: str, reference: Any, row: Row) -> None:
        if not self.torch or name not in self.torch.PROGRAMS:
            return
        try:
            us, results = self.torch.measure(name, reference.inputs, self.backend)
            reference.check(results)
        except Exception as error:  # Its compiler's errors have no common class.
            print(f"{name}: torch.compile skipped ({first_line(error)})")
            return
        note(row, torch_us=us)

    def _run_cublas(self, name: str, n: int) -> float | None:
        if not self.gpu or name not in SOLVE_ORDERS:
            return None
        order = SOLVE_ORDERS[name]
        try:
            return self.gpu.trsm_us(n, order, order) if order else self.gpu.trsm_us(1, n, n)
        except (RuntimeError, OSError) as error:
            print(f"{name}: cuBLAS skipped ({first_line(error)})")
            return None

    def measure(self, program: Exported, instance: Instance | None) -> Row:
        """The systems take turns, so that a slow spell of the machine falls on each."""
        row: Row = {"group": program.group, "n": program.n, "bytes": program.traffic}
        text, reference = program.text, None
        with tempfile.TemporaryDirectory() as folder:
            options = ["--random-inputs"]
            if instance:
                row["module"] = instance.workload.module
                options = instance.save_inputs(folder)
                if instance.workload.symbolic:
                    text = instance.symbolic_text() or ""
                if not text:
                    raise RuntimeError("JAX can't export it with a symbolic size")
                if self.xla:
                    reference = self.xla.Reference(instance.function, instance.inputs, self.backend)
            for run in range(self.runs):
                if reference:
                    timing = reference.measure()
                    note(row, xla_us=max(timing.us - self.overhead_us, 1), xla_compile_ms=timing.compile_ms)
                    self._run_torch(program.name, reference, row)
                checks = reference is not None and run == self.runs - 1
                figures = self.graft.bench(text, *options, *(["--output", f"{folder}/out.npz"] if checks else []))
                note(row, graft_us=figures["us"], graft_compile_ms=figures["compile_ms"])
                if self.gpu:
                    note(row, host_us=figures["host_us"])
            if reference:
                reference.check_file(f"{folder}/out.npz")
        if not self.gpu:
            graph = self.graft.opt(program.text, "--pass", "inline,simplify", "--to", "json")
            row["operations"] = dict(operations.count(json.loads(graph)))
        return row

    def print_row(self, name: str, row: Row) -> None:
        cells = [str(row["n"]), *(cell(row.get(key)) for key in ("graft_us", "xla_us", "torch_us"))]
        cells += [cell(speedup(row), "{:.2f}x")]
        cells += [cell(row.get(key), "{:.0f}") for key in ("graft_compile_ms", "xla_compile_ms")]
        if self.gpu:
            of_copy = row["bytes"] / median(row["graft_us"]) / self.bandwidth if name in MEMORY_BOUND else None
            cells += [cell(self._run_cublas(name, row["n"])), cell(of_copy, "{:.0%}"), cell(row["host_us"])]
        else:
            share = self.results.share(row)
            cells += [f"{share[0]:.0%}", share[1]] if share else ["-"]
        print_cells(name, cells)
