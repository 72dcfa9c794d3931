"""The results file, and the figures that follow from it. Each timing in it is a list, with one entry for each run.

machine   what was measured on
limits    the copy's bytes a second, for each working set; the peak operations a second, for f32 and f64
programs  for each size ("large", "small", "large x0.6") and program: its timings, bytes and operations
others    for each other measure and its case: Graft's figures and its peer's
"""

import json
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

Row = dict[str, Any]


@dataclass
class Results:
    machine: dict[str, str] = field(default_factory=dict)
    limits: Row = field(default_factory=dict)
    programs: dict[str, dict[str, Row]] = field(default_factory=dict)
    others: dict[str, dict[str, Row]] = field(default_factory=dict)

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            return Results(**json.loads(path.read_text(encoding="utf-8-sig")))
        except (ValueError, TypeError) as error:
            raise RuntimeError(f"{path} is not a results file ({error})") from error

    def save(self, path: Path) -> None:
        """Writes a line for each row."""

        def lines(value: Any, depth: int) -> str:
            if not isinstance(value, dict) or not any(isinstance(each, dict) for each in value.values()):
                return json.dumps(value)
            entries = (f"{' ' * depth} {json.dumps(key)}: {lines(each, depth + 1)}" for key, each in value.items())
            return "{\n" + ",\n".join(entries) + "\n" + " " * depth + "}"

        unfinished = path.with_name(path.name + ".new")
        unfinished.write_text(lines(vars(self), 0) + "\n")
        unfinished.replace(path)

    def bandwidth(self, size: int) -> float:
        """That of a copy with such a working set, on a line between the two nearest that were measured."""
        points = self.limits["copy"]
        for (small, fast), (large, slow) in pairwise(points):
            if size <= large:
                return float(fast + (slow - fast) * max(size - small, 0) / (large - small))
        return float(points[-1][1])

    def share(self, row: Row) -> tuple[float, str] | None:
        """The least time that the machine's limits allow, as a share of Graft's; and which limit that is."""
        if not self.limits or "operations" not in row:
            return None
        computing = sum(count / self.limits[element] for element, count in row["operations"].items())
        seconds, limit = max((row["bytes"] / self.bandwidth(row["bytes"]), "copy"), (computing, "FLOP/s"))
        return 1e6 * seconds / median(row["graft_us"]), limit


def note(row: Row, **figures: float) -> None:
    """Adds one run's figures."""
    for key, value in figures.items():
        row.setdefault(key, []).append(float(f"{value:.5g}"))


def speedup(row: Row) -> float | None:
    """Over the better peer."""
    peers = [median(row[key]) for key in ("xla_us", "torch_us") if row.get(key)]
    return float(min(peers) / median(row["graft_us"])) if peers else None


def mean_speedup(rows: list[Row]) -> float | None:
    speedups = [each for row in rows if (each := speedup(row))]
    return geometric_mean(speedups) if speedups else None


def compile_ratio(rows: list[Row]) -> float | None:
    """The geometric mean of Graft's time over XLA's."""
    ratios = [median(row["graft_compile_ms"]) / median(row["xla_compile_ms"]) for row in rows if "xla_us" in row]
    return geometric_mean(ratios) if ratios else None


def rounded(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"
