"""Counts the floating-point operations of a graph in Graft's JSON form.

The count is what the program asks for, in the usual textbook terms, and not what either compiler makes of it.
Any elementwise function counts as one operation. Integer work, comparisons, sorting and data movement count as
none, and neither does the body of a loop whose trips are not known.
"""

from collections import Counter
from dataclasses import dataclass
from math import log2, prod
from typing import Any

Graph = dict[str, Any]

ARITHMETIC = {"add", "subtract", "multiply", "divide", "remainder", "maximum", "minimum", "square", "power"}
ARITHMETIC |= {"sqrt", "rsqrt", "cbrt", "exponential", "exponential_minus_one", "log", "log_plus_one", "logistic"}
ARITHMETIC |= {"sine", "cosine", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh"}
ARITHMETIC |= {"atanh", "erf", "erfc", "erf_inv", "lgamma", "digamma", "polygamma", "zeta", "bessel_i1e"}
# The type whose peak rate applies.
COMPUTED_AS = {"f16": "f32", "bf16": "f32", "f32": "f32", "c64": "f32", "f64": "f64", "c128": "f64"}


@dataclass(frozen=True)
class Type:
    element: str
    dims: list[int]

    @staticmethod
    def parse(text: str) -> "Type":
        element, dims = text.rstrip("]").split("[")
        return Type(element, [int(dim) for dim in dims.split(",") if dim])

    @property
    def size(self) -> int:
        return prod(self.dims)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _multiply_adds(op: str, attrs: dict[str, Any], args: list[Type], result: Type) -> float:
    match op:
        case "dot_general":
            return result.size * prod(args[0].dims[axis] for axis in attrs.get("lhs_contracting_dimensions", []))
        case "convolution":
            # The zeros that dilate the input need no multiplying.
            window = args[1].size / max(args[1].dims[attrs.get("kernel_output_feature_dimension", 0)], 1)
            return float(result.size * window / prod(attrs.get("lhs_dilation", [])))
        case "triangular_solve":
            return result.size * args[0].dims[-1] / 2
        case "cholesky":
            return result.size * result.dims[-1] / 6
        case "lu":
            short, long = sorted(result.dims[-2:])
            return prod(result.dims[:-2]) * short**2 * (long - short / 3) / 2
    return 0


def _own_operations(op: str, attrs: dict[str, Any], args: list[Type], result: Type) -> float:
    is_complex = result.element.startswith("c")
    if op in ARITHMETIC:
        return result.size * ((6 if op == "multiply" else 2) if is_complex else 1)
    if op == "fft":
        each = 2.5 if attrs["fft_type"] in ("RFFT", "IRFFT") else 5
        return each * max(result.size, args[0].size) * log2(max(prod(attrs["fft_length"]), 1))
    return _multiply_adds(op, attrs, args, result) * (8 if is_complex else 2)


def _region_runs(op: str, attrs: dict[str, Any], args: list[Type], result: Type) -> int:
    match op:
        case "reduce":
            return args[0].size
        case "reduce_window" | "select_and_scatter":
            # Windows can share their work, as a cumulative sum does.
            return max(args[0].size, result.size)
        case "scatter":
            return args[-1].size
        case "repeat":
            return int(attrs["count"])
        case "case" | "if":
            return 1
    return 0


def count(graph: Graph, outer: dict[str, Type] | None = None) -> Counter[str]:
    """The operations in f32 and in f64. All sizes must be static, and calls inlined."""
    types = (outer or {}) | {each["name"]: Type.parse(each["type"]) for each in graph.get("inputs", [])}
    total: Counter[str] = Counter()
    for node in graph.get("nodes", []):
        results = [Type.parse(text) for text in _listed(node.get("type", []))]
        if not results:
            continue
        facts = (node["op"], node.get("attrs", {}), [types[name] for name in node.get("args", [])], results[0])
        if results[0].element in COMPUTED_AS:
            total[COMPUTED_AS[results[0].element]] += round(_own_operations(*facts))
        if runs := _region_runs(*facts):
            cheapest = min((count(region, types) for region in node["regions"]), key=Counter.total)
            total.update({element: runs * each for element, each in cheapest.items()})
        types.update(zip(_listed(node["name"]), results, strict=True))
    return +total
