"""The benchmark programs as StableHLO text, which Graft can be timed on without JAX.

Run as a script, with JAX, it exports them all to a folder: programs.py FOLDER [small|large]
"""

import importlib
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

SIZES = ("small", "large")
MAIN_MODULE = "workloads"


@dataclass(frozen=True)
class Exported:
    name: str
    group: str
    n: int
    traffic: int  # The bytes of the inputs and the results.
    text: str


def _check_names(only: set[str], known: set[str]) -> None:
    if unknown := only - known:
        raise RuntimeError(f"no program or group {min(unknown)}; there are {', '.join(sorted(known))}")


def choose(only: set[str], modules: Sequence[str] = (MAIN_MODULE,)) -> list[Any]:
    """The workloads of those modules, each a name in this folder or a path, that have one of the names or groups."""
    from workloads import WORKLOADS

    for path in map(Path, modules):
        sys.path.append(str(path.parent))
        importlib.import_module(path.stem)
    offered = [w for w in WORKLOADS.values() if w.module in {Path(module).stem for module in modules}]
    _check_names(only, {word for w in offered for word in (w.name, w.group)})
    return [w for w in offered if not only or {w.name, w.group} & only]


class Instance:
    """A workload at one size, with its inputs."""

    def __init__(self, workload: Any, size: str, scale: float = 1) -> None:
        import jax

        self.workload = workload
        self.n = max(1, round(workload.sizes[size] * scale))
        self.function, self.inputs = workload.build(self.n)
        # JAX would otherwise narrow such inputs.
        jax.config.update("jax_enable_x64", any(x.real.dtype.itemsize == 8 for x in self.inputs))
        jax.config.update("jax_default_matmul_precision", "highest")

    def save_inputs(self, folder: str) -> list[str]:
        """Returns the options that give them to `graft`."""
        import numpy as np

        np.savez(f"{folder}/in.npz", *self.inputs)
        return ["--input", f"{folder}/in.npz"]

    def export(self) -> Exported:
        import jax

        lowered = jax.jit(self.function, keep_unused=True).trace(*self.inputs).lower(lowering_platforms=("cpu",))
        traffic = sum(x.size * x.dtype.itemsize for x in [*self.inputs, *jax.tree.leaves(lowered.out_info)])
        return Exported(self.workload.name, self.workload.group, self.n, int(traffic), lowered.as_text())

    def symbolic_text(self) -> str | None:
        """The program for any size, unless the size is more to it than a dimension of its inputs."""
        import jax

        (n,) = jax.export.symbolic_shape("n")
        probe = 61 if self.n != 61 else 67
        others = self.workload.build(probe)[1]
        pairs = [list(zip(x.shape, y.shape, strict=True)) for x, y in zip(self.inputs, others, strict=True)]
        if {(a, b) for dims in pairs for a, b in dims if a != b} != {(self.n, probe)}:
            return None
        specs = [
            jax.ShapeDtypeStruct([a if a == b else n for a, b in dims], x.dtype)
            for x, dims in zip(self.inputs, pairs, strict=True)
        ]
        try:
            return str(
                jax.export.export(jax.jit(self.function, keep_unused=True), platforms=["cpu"])(*specs).mlir_module()
            )
        except (TypeError, ValueError, NotImplementedError):
            return None


def export(size: str) -> Iterator[Exported]:
    return (Instance(workload, size).export() for workload in choose(set()))


def load(folder: Path, size: str, only: set[str]) -> list[Exported]:
    programs = [Exported(**fields) for fields in json.loads((folder / f"{size}.json").read_text())]
    _check_names(only, {word for p in programs for word in (p.name, p.group)})
    return [p for p in programs if not only or {p.name, p.group} & only]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for each_size in sys.argv[2:] or SIZES:
        text = json.dumps([asdict(program) for program in export(each_size)], indent=1)
        Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
        Path(sys.argv[1], f"{each_size}.json").write_text(text)
