"""The benchmark programs as StableHLO text, which Graft can be timed on without JAX.

Run as a script, with JAX, it exports them all to a folder: programs.py FOLDER [small|large]
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

SIZES = ("small", "large")


@dataclass(frozen=True)
class Exported:
    name: str
    group: str
    n: int
    traffic: int  # The bytes of the inputs and the results.
    text: str


def export(size: str, only: set[str], scale: float = 1) -> Iterator[Exported]:
    import jax
    from workloads import WORKLOADS

    for name, workload in WORKLOADS.items():
        if only and not {name, workload.group} & only:
            continue
        n = max(1, round(workload.sizes[size] * scale))
        function, inputs = workload.build(n)
        with jax.default_matmul_precision("highest"):
            lowered = jax.jit(function, keep_unused=True).trace(*inputs).lower(lowering_platforms=("cpu",))
        traffic = sum(x.size * x.dtype.itemsize for x in [*inputs, *jax.tree.leaves(lowered.out_info)])
        yield Exported(name, workload.group, n, int(traffic), lowered.as_text())


def load(folder: Path, size: str, only: set[str]) -> list[Exported]:
    programs = [Exported(**fields) for fields in json.loads((folder / f"{size}.json").read_text())]
    return [p for p in programs if not only or {p.name, p.group} & only]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for each_size in sys.argv[2:] or SIZES:
        text = json.dumps([asdict(program) for program in export(each_size, set())], indent=1)
        Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
        Path(sys.argv[1], f"{each_size}.json").write_text(text)
