"""Installs Graft into a scratch prefix, and follows the README, each page of the manual and each --help there.

Each page starts in a folder of its own that has the FIXTURES. Its fenced blocks are taken in order:

  ```LANGUAGE file=NAME   is saved under that name.
  ```sh                   has its `graft` commands run.
  ```sh run               has all its commands run.
  ```sh needs=NAME        is skipped if that file is missing, because the block that makes it was skipped.
  ```python run           is run after the page's earlier ones, if this Python has JAX.
  ```json                 is a graph, or some nodes on the inputs in JSON_INPUTS, and is compiled and checked.

A command must succeed, and print what follows a `# prints:` on its line. cpp_api_test compiles the other C++ blocks.
Each link must lead to an installed file, and to a heading if it names one. Each source path must exist.
"""

import argparse
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The names that pages use for a reader's own files.
FIXTURES = {
    "graph.json": "data/examples/softmax.json",
    "model.mlir": "examples/model.mlir",
    "inputs.npz": "examples/inputs.npz",
    "weights.safetensors": "examples/weights.safetensors",
    "testdata/model.mlir": "examples/model.mlir",
    "data": "data",
    "examples": "examples",
}
JSON_INPUTS = {
    "x": "f32[N]",
    "w": "f32[N, 4]",
    "a": "f32[3, 3]",
    "b": "f32[3, 2]",
    "table": "f32[N, 8]",
    "ids": "i32[6]",
}
GRAFT_COMMAND = re.compile(r"(\w+=\S* )*(build/)?graft ")


@dataclass
class Block:
    place: str
    language: str
    marks: dict[str, str]
    text: str


def blocks_of(page: Path) -> Iterator[Block]:
    text = page.read_text(encoding="utf-8")
    for fence in re.finditer(r"^```(\w*)([^\n]*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, fence.start()) + 1
        marks = dict(mark.partition("=")[::2] for mark in fence[2].split())
        yield Block(f"{page.relative_to(ROOT)}:{line}", fence[1], marks, fence[3])


def broken_links(page: Path) -> Iterator[str]:
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (name or page.name)
        if not target.exists():
            yield name
        elif anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            if anchor not in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings):
                yield f"{name}#{anchor}"


def missing_paths(page: Path) -> list[str]:
    """A path with capitals is a pattern for names, and is let be."""
    pattern = r"`(?:graft/)?((?:backends|data|examples|ir|rewrite|tests|tools|\.ci)/[a-z\d_./*-]*)[` ]"
    return [path for path in re.findall(pattern, page.read_text(encoding="utf-8")) if not any(ROOT.glob(path))]


def graph_of(text: str) -> str:
    """Completes a list of nodes, with inputs for the names that it uses and does not define."""
    if '"graft"' in text:
        return text
    nodes = json.loads(f"[{text}]")
    outputs = [name for node in nodes for name in (node["name"] if isinstance(node["name"], list) else [node["name"]])]
    inputs = [{"name": name, "type": kind} for name, kind in JSON_INPUTS.items() if name not in outputs]
    return json.dumps({"graft": 1, "inputs": inputs, "nodes": nodes, "outputs": outputs})


class Reader:
    """Someone who has just installed Graft."""

    def __init__(self, build: Path, work: Path) -> None:
        self.work = work
        self.prefix = work / "a prefix"
        self.folder = work
        self.python = ""
        self.counts = {"passed": 0, "FAILED": 0, "skipped": 0}
        self.environment = os.environ | {
            "PATH": f"{self.prefix / 'bin'}:{os.environ['PATH']}",
            "CMAKE_PREFIX_PATH": str(self.prefix),
            "GRAFT_CACHE_DIR": str(work / "cache"),
        }
        # Naming the only component spares install_manifest.txt, which lists what a real installation wrote.
        install = ["cmake", "--install", str(build), "--prefix", str(self.prefix), "--component", "Unspecified"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        self.info = self.output("graft info")
        self.output(f"graft run {shlex.quote(str(ROOT / FIXTURES['graph.json']))} -o x.npy")

    def shell(self, command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def output(self, command: str) -> str:
        done = self.shell(command)
        if done.returncode != 0:
            sys.exit(f"{command}\n{done.stdout}")
        return done.stdout

    def start_page(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=self.work))
        self.python = ""
        for name in ("build", "testdata"):
            (self.folder / name).mkdir()
        (self.folder / "build/graft").symlink_to(self.prefix / "bin/graft")
        shutil.copy(self.work / "x.npy", self.folder)
        for name, source in FIXTURES.items():
            (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, self.folder / name)

    def record(self, verdict: str, place: str, detail: str) -> None:
        self.counts[verdict] += 1
        if verdict != "passed":
            print(f"{verdict} {place}: {detail}", flush=True)

    def lacks(self, command: str) -> str:
        """What the command needs and this machine does not have."""
        for part, sign in (("cuda", r"--backend cuda"), ("NVRTC", r"--to (ptx|cubin)|(sm|compute)_\d")):
            if re.search(sign, command) and not re.search(part + r" +yes", self.info):
                return part
        if "x86-64" in command and os.uname().machine != "x86_64":
            return "x86-64"
        return "Graphviz" if "| dot " in command and not shutil.which("dot") else ""

    def run(self, place: str, command: str, stdin: str = "") -> None:
        if missing := self.lacks(command):
            self.record("skipped", place, f"it needs {missing}: {command}")
            return
        done = self.shell(command, stdin)
        passed = done.returncode == 0 and command.partition("# prints: ")[2] in done.stdout
        self.record("passed" if passed else "FAILED", place, f"{command}\n{done.stdout[-4000:]}")

    def follow(self, block: Block) -> None:
        if "file" in block.marks:
            (self.folder / block.marks["file"]).write_text(block.text, encoding="utf-8")
        elif not (self.folder / block.marks.get("needs", "")).exists():
            self.record("skipped", block.place, f"it needs {block.marks['needs']}")
        elif block.language == "sh":
            for command in map(str.strip, block.text.replace("\\\n", "").splitlines()):
                if command and ("run" in block.marks or GRAFT_COMMAND.match(command)):
                    self.run(block.place, command)
        elif block.language == "json":
            self.run(block.place, "graft check - # prints: 1 passed", graph_of(block.text))
        elif block.language == "python" and "run" in block.marks:
            self.python += block.text
            if importlib.util.find_spec("jax"):
                self.run(block.place, f"{shlex.quote(sys.executable)} -", self.python)
            else:
                self.record("skipped", block.place, "it needs JAX")

    def help_pages(self) -> Iterator[Block]:
        listed = self.output("graft --help").partition("Subcommands:")[2].partition("Examples:")[0]
        for name in ["", *re.findall(r"^  (\w+)", listed, re.MULTILINE)]:
            command = f"graft {name} --help"
            examples = self.output(command).partition("Examples:")[2]
            self.record("passed" if examples else "FAILED", command, "it has no examples")
            yield Block(command, "sh", {}, examples.partition("\n\n")[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("pages", type=Path, nargs="*", help="only these pages")
    arguments = parser.parse_args()
    paths = arguments.pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    with tempfile.TemporaryDirectory() as work:
        reader = Reader(arguments.build.resolve(), Path(work))
        for path in paths:
            installed = reader.prefix / "share/graft" / os.path.relpath(path.resolve(), ROOT)
            for link in broken_links(installed if installed.exists() else path):
                reader.record("FAILED", path.name, f"the link to {link} is broken")
            for name in missing_paths(path):
                reader.record("FAILED", path.name, f"the source has no {name}")
        pages = [list(blocks_of(path.resolve())) for path in paths]
        if not arguments.pages:
            pages += [[block] for block in reader.help_pages()]
        for page in filter(None, pages):
            reader.start_page()
            for block in page:
                reader.follow(block)
    print(", ".join(f"{count} {verdict.lower()}" for verdict, count in reader.counts.items()))
    return int(reader.counts["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
