"""The parts of the benchmark that need neither JAX nor a timing. The argument is the `graft` command."""

import json
import re
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).parents[2] / "tools/bench"))

import operations
import report
from graft_command import Graft
from results import Results

GRAFT = Graft(sys.argv.pop(1), "cpu")


def row(graft_us: list[float], size: int, f32: int) -> dict[str, Any]:
    times = {"graft_us": graft_us, "xla_us": [40, 20, 30], "graft_compile_ms": [1], "xla_compile_ms": [2]}
    return {"module": "workloads", "group": "all", "n": 1000, "bytes": size, "operations": {"f32": f32}, **times}


class BenchTest(unittest.TestCase):
    def test_counts_operations(self) -> None:
        lower = {"lower": True}
        cases: list[tuple[str, list[str], dict[str, Any], dict[str, int]]] = [
            ("exponential", ["bf16[3, 5]"], {}, {"f32": 15}),
            ("add", ["i32[7]", "i32[7]"], {}, {}),
            ("sum", ["f64[3, 5]"], {"dimensions": [1]}, {"f64": 15}),
            ("matmul", ["f32[2, 3, 4]", "f32[2, 4, 5]"], {}, {"f32": 2 * 2 * 3 * 4 * 5}),
            ("matmul", ["c128[3, 4]", "c128[4, 5]"], {}, {"f64": 8 * 3 * 4 * 5}),
            ("cholesky", ["f32[2, 30, 30]"], lower, {"f32": 2 * 30**3 // 3}),
            ("triangular_solve", ["f32[6, 6]", "f32[6, 5]"], lower | {"left_side": True}, {"f32": 6 * 6 * 5}),
        ]
        for op, types, attrs, expected in cases:
            inputs = [{"name": f"x{i}", "type": each} for i, each in enumerate(types)]
            node = {"name": "y", "op": op, "args": [each["name"] for each in inputs], "attrs": attrs}
            text = json.dumps({"graft": 1, "inputs": inputs, "nodes": [node], "outputs": ["y"]})
            graph = json.loads(GRAFT.opt(text, "--pass", "inline,simplify", "--to", "json"))
            self.assertEqual(operations.count(graph), expected, op)

    def test_no_two_programs_share_a_name(self) -> None:
        source = "".join(path.read_text() for path in Path(report.__file__).parent.glob("*.py"))
        names = re.findall(r"^@workload.*\ndef (\w+)", source, re.MULTILINE)
        self.assertIn("softmax", names)
        self.assertEqual([name for name in names if names.count(name) > 1], [])

    def test_scratch_is_what_a_call_holds_besides_its_results(self) -> None:
        text = """func @main(%a: f64[N, N]) -> (l) {
          %l = cholesky %a
          %total = dot_general %l, %l {lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]}
          return %total
        }"""
        scratch = GRAFT.bench(text, "--random-inputs", "--dim", "N=100", "--repeat", "1")["scratch_bytes"]
        self.assertGreaterEqual(scratch, 8 * 100 * 100)
        self.assertLess(scratch, 1 << 22)

    def test_reports_medians_and_the_nearer_limit(self) -> None:
        results = Results(
            {"processor": "a processor", "cores": "2", "jax": "1", "backend": "cpu"},
            {"f32": 1e9, "f64": 5e8, "copy": [[1000, 2e9], [4000, 1.1e9], [14000, 1e8]]},
            {"large": {"a<b": row([10, 99, 9], 5000, 10), "slow": row([120], 10, 90_000)}},
        )
        with tempfile.TemporaryDirectory() as folder:
            page, file = Path(folder, "page.md"), Path(folder, "results.json")
            page.write_text(f"before\n{report.BEGIN}stale\n{report.END}after\n")
            results.save(file)
            report.write(Results.load(file), page)
            text = page.read_text()
            labels = [each.text for each in ElementTree.parse(page.with_suffix(".svg")).iter()]
        self.assertTrue(text.startswith("before\n") and text.endswith("after\n") and "stale" not in text)
        self.assertIn("| `a<b` | 1,000 | 10 | 30 | 3x | 50% of copy | 1 / 2 |", text)
        self.assertIn("| 0.25x | 75% of FLOP/s |", text)
        self.assertIn("**0.866x**", text)
        self.assertLessEqual({"a<b", "3x", "0.25x", "75%"}, set(labels))


if __name__ == "__main__":
    unittest.main()
