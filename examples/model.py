"""Exports a small classifier for any batch size, to model.mlir, weights.safetensors and inputs.npz.

It needs jax and safetensors. jax_function.cc calls the result from C++.
"""

from pathlib import Path
from typing import Any

import jax
import numpy as np
from safetensors.numpy import save_file


def predict(params: dict[str, Any], x: Any) -> Any:
    hidden = jax.numpy.tanh(x @ params["hidden"])
    return jax.nn.softmax(hidden @ params["out"])


def main() -> None:
    jax.config.update("jax_traceback_in_locations_limit", 0)  # They would hold paths.
    random = np.random.default_rng(0)
    params = {"hidden": random.standard_normal((4, 8), np.float32), "out": random.standard_normal((8, 3), np.float32)}
    x = random.standard_normal((2, 4), np.float32)
    any_batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("N, 4"), np.float32)

    folder = Path(__file__).parent
    (folder / "model.mlir").write_text(jax.export.export(jax.jit(predict))(params, any_batch).mlir_module())
    save_file(params, folder / "weights.safetensors")
    np.savez(folder / "inputs.npz", *jax.tree.leaves((params, x)))
    print(predict(params, x))


if __name__ == "__main__":
    main()
