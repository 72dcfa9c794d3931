"""Runs the `graft` command, and the C++ benchmarks that are built beside it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# XLA at its best. Under glibc's defaults it faults in fresh pages for every large result,
# which makes it up to four times slower and says nothing about its kernels.
PEER_SETTINGS = {
    "GLIBC_TUNABLES": f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 34}:glibc.malloc.arena_max=1",
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}


def restart_with_peer_settings() -> None:
    """glibc reads its own only as a process starts."""
    if not PEER_SETTINGS.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, "-B", *sys.argv], os.environ | PEER_SETTINGS)


def output_of(command: list[str], cache: str | None = None, text: str | None = None) -> str:
    """Runs a command without the peers' settings, by default on an empty kernel cache."""
    with tempfile.TemporaryDirectory() as empty:
        environment = {k: v for k, v in os.environ.items() if k not in PEER_SETTINGS}
        environment["GRAFT_CACHE_DIR"] = cache or empty
        done = subprocess.run(command, env=environment, input=text, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


class Graft:
    def __init__(self, path: str, backend: str) -> None:
        self.path, self.backend = path, backend
        self._suite = Path(path).absolute().with_name("graft_benchmarks")

    def bench(self, program: str, *options: str) -> dict[str, Any]:
        """The figures of `graft bench`. In `us` is the time that the peers are compared with."""
        command = [self.path, "bench", "-", "--json", "--backend", self.backend, *options]
        figures: dict[str, Any] = json.loads(output_of(command, text=program))
        return figures | {"us": figures.get("queued_us", figures["median_us"])}

    def opt(self, program: str, *options: str) -> str:
        return output_of([self.path, "opt", "-", "--target", self.backend, *options], text=program)

    def suite(self, pattern: str) -> list[dict[str, Any]]:
        """The reports of the C++ benchmarks whose names match, with their times in `seconds`."""
        if not self._suite.exists():
            raise RuntimeError(f"{self._suite} is missing; `tools/dev bench` builds it")
        text = output_of([str(self._suite), f"--benchmark_filter={pattern}", "--benchmark_format=json"])
        reports: list[dict[str, Any]] = json.loads(text)["benchmarks"]
        for report in reports:
            if report.get("error_occurred"):
                raise RuntimeError(f"{report['name']}: {report['error_message']}")
            report["seconds"] = report["real_time"] * {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}[report["time_unit"]]
        return reports
