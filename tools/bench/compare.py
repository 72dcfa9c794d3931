"""Measures Graft beside its peers on the same programs and inputs, and checks that the results agree.

    tools/dev bench [NAME_OR_GROUP ...] [--size small] [--scale 0.6] [--measure all] [--results F.json]
    python3 tools/bench/compare.py build/graft ...      the same, with no set-up

XLA needs jax and scipy, and torch.compile needs those and torch. A peer that is absent is skipped.
Without jax, give --programs; Graft is then timed on random inputs, and its results go unchecked.
Exits 1 on a wrong result, or when the geometric mean is under --at-least.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import programs
from graft_command import Graft, restart_with_peer_settings
from measures import MEASURES, cells_of, describe_machine, machine_limits
from programs import Instance
from results import Results, Row, compile_ratio, mean_speedup, note, speedup
from speed import Comparison
from timing import first_line

ALL_MEASURES = ["speed", *MEASURES]


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.only = options, set(options.only)
        self.graft = Graft(options.graft, options.backend)
        self.results = Results.load(options.results) if options.results and options.results.exists() else Results()
        try:
            self.workloads = programs.choose(self.only, options.module or [programs.MAIN_MODULE])
        except ImportError:
            if not options.programs:
                raise
            self.workloads = []
        if options.results:
            machine = describe_machine() | {"backend": options.backend}
            if self.results.machine not in ({}, machine):
                raise RuntimeError(f"{options.results} is from another set-up, {self.results.machine}; name a new file")
            self.results.machine = machine

    def save(self) -> None:
        if self.options.results:
            self.results.save(self.options.results)

    def instances(self) -> Iterator[Instance]:
        return (Instance(workload, self.options.size, self.options.scale) for workload in self.workloads)

    def size_label(self) -> str:
        return f"{self.options.size}" + ("" if self.options.scale == 1 else f" x{self.options.scale:g}")

    def find_limits(self) -> None:
        try:
            self.results.limits = self.results.limits or machine_limits(self.graft, self.options.runs)
        except RuntimeError as error:
            print(f"the machine's limits: skipped ({first_line(error)})")
            return
        self.save()
        f32, f64, copy = (self.results.limits[key] for key in ("f32", "f64", "copy"))
        print(
            f"limits: {f32 / 1e9:.0f} GFLOP/s in f32, {f64 / 1e9:.0f} in f64, {copy[-1][1] / 1e9:.0f} GB/s from memory"
        )

    def speed(self) -> bool:
        options = self.options
        comparison = Comparison(self.graft, options.runs, self.results)
        if options.backend == "cpu":
            self.find_limits()
        comparison.print_heading()
        chosen: Iterator[tuple[programs.Exported, Instance | None]]
        if self.workloads:
            chosen = ((instance.export(), instance) for instance in self.instances())
        else:
            chosen = ((program, None) for program in programs.load(options.programs, options.size, self.only))
        kept = self.results.programs.setdefault(self.size_label(), {})
        rows: dict[str, Row] = {}
        failures = 0
        for program, instance in chosen:
            try:
                kept[program.name] = rows[program.name] = comparison.measure(program, instance)
                comparison.print_row(program.name, rows[program.name])
            except (RuntimeError, OSError) as error:
                failures += 1
                kept.pop(program.name, None)
                print(f"{program.name:24}FAILED: {first_line(error)}", flush=True)
            self.save()
        summary = f"{len(rows)} timed, {failures} failed"
        if mean := mean_speedup(list(rows.values())):
            worst, name = min((speedup(row) or 0, name) for name, row in rows.items())
            summary += f"; geometric mean {mean:.2f}x, worst {worst:.2f}x ({name})"
            summary += f"; compiling takes {compile_ratio(list(rows.values())):.2f}x as long as in XLA"
        print(summary)
        return bool(failures == 0 and rows and (mean or 0) >= options.at_least)

    def other(self, name: str) -> bool:
        measure = MEASURES[name]
        print(f"\n{measure.title}: {' | '.join(measure.columns or ('Graft', 'XLA'))} | ratio", flush=True)
        rows: dict[str, Row] = {}
        for _ in range(self.options.runs if measure.repeats else 1):
            for case, own, peer in measure.cases(self.graft, self.instances()):
                row = rows.setdefault(case, {"graft": [], "peer": []})
                note(row, graft=own)
                if peer is not None:
                    note(row, peer=peer)
        for case, row in rows.items():
            print(f"{case:44}" + "".join(f"{cell:>11}" for cell in cells_of(measure, row)), flush=True)
        self.results.others.setdefault(f"{name}, {self.size_label()}" if measure.columns else name, {}).update(rows)
        self.save()
        return bool(rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graft")
    parser.add_argument("only", nargs="*", help="programs or groups (default: all)")
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--size", choices=programs.SIZES, default="large")
    parser.add_argument("--module", action="append", help="takes the programs from this module or file; repeatable")
    parser.add_argument(
        "--measure", action="append", choices=[*ALL_MEASURES, "all"], help="repeatable (default: speed)"
    )
    parser.add_argument("--runs", type=int, default=1, help="each figure is the median of so many (default: 1)")
    parser.add_argument("--results", type=Path, help="adds the figures to this file, for report.py")
    parser.add_argument("--at-least", type=float, default=0, help="the geometric mean speed-up to require")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scale", type=float, default=1, help="multiplies every size")
    source.add_argument("--programs", type=Path, help="a folder that programs.py exported to, for want of jax")
    options = parser.parse_intermixed_args()
    options.measure = ALL_MEASURES if "all" in (options.measure or []) else options.measure or ["speed"]
    if options.runs < 1 or not options.scale > 0:
        parser.error("--runs and --scale must be positive")
    if options.backend != "cpu" and options.measure != ["speed"]:
        parser.error("only speed is measured on a GPU")
    return options


def main() -> int:
    options = parse_arguments()
    try:
        benchmark = Benchmark(options)
        passed = [benchmark.speed() if name == "speed" else benchmark.other(name) for name in options.measure]
    except ImportError as error:
        sys.exit(f"{error}" + ("; install jax and scipy, or give --programs" if error.name in ("jax", "scipy") else ""))
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))
    return int(not all(passed))


if __name__ == "__main__":
    restart_with_peer_settings()
    sys.exit(main())
