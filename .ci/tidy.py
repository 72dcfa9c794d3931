"""Runs clang-tidy on each file that has not already passed in its present form."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The build's flags are GCC's, and its warnings are the compiler's business.
# This version skips system headers, which halves its time.
TIDY = ["clang-tidy-22", "--quiet", "-p", "build", "--extra-arg=-w"]


def read_commands() -> dict[Path, list[str]]:
    """Each built source's compiler command, changed to print the preprocessed text."""
    commands = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        # Comments and macros stay, because NOLINT and the naming check read them.
        commands[Path(entry["file"]).resolve()] = [*words[:output], "-E", "-C", "-dD", entry["file"]]
    return commands


def fingerprint(source: Path, command: list[str], setup: bytes) -> str:
    """Covers all that the verdict depends on, but not where the checkout lies."""
    text = subprocess.run(command, capture_output=True, check=False).stdout
    parts = b"\0".join([setup, " ".join(command).encode(), source.read_bytes(), text])
    return hashlib.sha256(parts.replace(bytes(ROOT), b"")).hexdigest()


def check(source: Path, command: list[str] | None, setup: bytes, cache: Path) -> str:
    """Returns "cached", "passed" or "failed"."""
    # A file that this configuration leaves out borrows a neighbour's flags, and is never cached.
    stamp = cache / fingerprint(source, command, setup) if command else None
    if stamp and stamp.exists():
        return "cached"
    done = subprocess.run([*TIDY, source], cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return "failed"
    if stamp:
        stamp.touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="the folder that records passes")
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    commands = read_commands()
    configs = [*ROOT.glob(".clang-tidy"), *sorted(ROOT.glob("*/.clang-tidy")), Path(__file__)]
    setup = subprocess.check_output([TIDY[0], "--version"]) + b"".join(map(Path.read_bytes, configs))
    sources = [source.resolve() for source in arguments.sources]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda s: check(s, commands.get(s), setup, arguments.cache), sources))
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("passed", "cached", "failed")))
    return int("failed" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
