"""Times Graft's batched solves and Cholesky factorisations beside cuBLAS and cuSOLVER, over the orders.

It needs no Python package. The target is three times the library's speed up to order 32, and no loss above.
Exits 1 on a wrong result.
"""

import argparse
import json
import math
import re
import sys
import tempfile
from array import array
from pathlib import Path

from gpu import Gpu, identity
from graft_command import Graft
from timing import first_line

ORDERS = [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128]
MOST_MATRICES, MOST_ELEMENTS = 100_000, 1 << 24
TYPECODES = {"f32": "f", "f64": "d"}


def npy(shape: list[int], values: "array[float]") -> bytes:
    header = f"{{'descr': '<f{values.itemsize}', 'fortran_order': False, 'shape': {tuple(shape)}}}\n".encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + values.tobytes()


def time_graft(graft: Graft, element: str, batch: int, order: int, sides: int | None) -> tuple[float, bool]:
    """A solve or, with no sides, a Cholesky factorisation. Also says whether that is generated code."""
    code = TYPECODES[element]
    # As for the libraries, each matrix is the identity. So the result equals the last input.
    inputs = {"a": ([batch, order, order], identity(code, order) * batch)}
    node = {"name": "x", "op": "cholesky", "attrs": {"lower": True}}
    if sides:
        inputs["b"] = ([batch, order, sides], array(code, [i + 0.5 for i in range(order * sides)]) * batch)
        node |= {"op": "triangular_solve", "attrs": {"left_side": True, "lower": True}}
    ports = [{"name": name, "type": f"{element}{shape}"} for name, (shape, _) in inputs.items()]
    program = json.dumps({"graft": 1, "inputs": ports, "nodes": [node | {"args": list(inputs)}], "outputs": ["x"]})
    with tempfile.TemporaryDirectory() as folder:
        for name, (shape, values) in inputs.items():
            Path(folder, f"{name}.npy").write_bytes(npy(shape, values))
        options = [f"--input={name}={folder}/{name}.npy" for name in inputs]
        us = graft.bench(program, *options, "--output", f"{folder}/x.npy")["us"]
        expected = inputs["b" if sides else "a"][1]
        if array(code, Path(folder, "x.npy").read_bytes()[-len(expected) * expected.itemsize :]) != expected:
            raise RuntimeError("wrong result")
    return us, not re.search(r"^ *(trsm|potrf) ", graft.opt(program), re.MULTILINE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graft")
    parser.add_argument("--type", choices=list(TYPECODES), default="f32")
    parser.add_argument("--orders", type=int, nargs="+", default=ORDERS)
    parser.add_argument("--batch", type=int, help=f"default: {MOST_MATRICES}, or {MOST_ELEMENTS} elements")
    options = parser.parse_args()
    if min(*options.orders, math.inf if options.batch is None else options.batch) < 1:
        parser.error("--orders and --batch must be positive")
    try:
        gpu, graft, code = Gpu(), Graft(options.graft, "cuda"), TYPECODES[options.type]
    except (RuntimeError, OSError) as error:
        sys.exit(f"there is no GPU: {error}")
    if gpu.is_emulated:
        print("The GPU is emulated, so these times mean nothing.")
    print(f"Times are in us, for {options.type}. The libraries are trsmBatched and potrfBatched, which work in place.")
    print(f"{'':18}{'order':>6}{'batch':>8}{'Graft':>11}{'library':>11}{'speed-up':>10}  Graft's form")
    timed = missed = failures = 0
    for order in options.orders:
        batch = options.batch or max(2, min(MOST_MATRICES, MOST_ELEMENTS // order**2))
        for title, sides in [("solve, one side", 1), ("solve, square", order), ("cholesky", None)]:
            try:
                us, is_generated = time_graft(graft, options.type, batch, order, sides)
                peer = gpu.trsm_us(batch, order, sides, code) if sides else gpu.potrf_us(batch, order, code)
            except (RuntimeError, OSError) as error:
                failures += 1
                print(f"{title:18}{order:6}{batch:8}  FAILED: {first_line(error)}", flush=True)
                continue
            misses = not gpu.is_emulated and peer / us < (3 if order <= 32 else 1)
            timed, missed = timed + 1, missed + misses
            form = ("generated" if is_generated else "library") + (", under the target" if misses else "")
            print(f"{title:18}{order:6}{batch:8}{us:11.1f}{peer:11.1f}{peer / us:9.2f}x  {form}", flush=True)
    print(f"{timed} timed, {failures} failed" + ("" if gpu.is_emulated else f", {missed} under the target"))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
