"""The elementwise, reduction and solve programs, under torch.compile."""

import math
from collections.abc import Callable
from typing import Any

import torch
from timing import queued_us, waited_us
from torch import Tensor


def _adam(p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p - 1e-3 * m / (v.sqrt() + 1e-8), m, v


def _nbody(x: Tensor, mass: Tensor) -> Tensor:
    d = x[None] - x[:, None]
    return (d * (mass * ((d * d).sum(-1) + 0.01).rsqrt() ** 3)[..., None]).sum(1)


def _solve_lower(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(a, b, upper=False)


def _cholesky(a: Tensor) -> Tensor:
    # The plain function waits for the GPU, to look for errors.
    return torch.linalg.cholesky_ex(a)[0]


def _gaussian_log_density(x: Tensor, mean: Tensor, covariance: Tensor) -> Tensor:
    root = _cholesky(covariance)
    z = _solve_lower(root, (x - mean)[..., None])
    constant = 0.5 * x.shape[-1] * math.log(2 * math.pi)
    return -0.5 * (z * z).sum((1, 2)) - root.diagonal(dim1=1, dim2=2).log().sum(1) - constant


def _gaussian_process(x: Tensor, y: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
    def kernel(a: Tensor, b: Tensor) -> Tensor:
        return (-0.5 * ((a[:, None] - b[None]) ** 2).sum(-1)).exp()

    root = _cholesky(kernel(x, x) + torch.eye(len(x), device=x.device))
    cross = kernel(x, query)
    return cross.T @ torch.cholesky_solve(y[:, None], root)[:, 0], 1 - (_solve_lower(root, cross) ** 2).sum(0)


PROGRAMS: dict[str, Callable[..., Any]] = {
    "sqrt_add": lambda x, y: x.sqrt() + y,
    "bias_gelu": lambda x, b: torch.nn.functional.gelu(x + b, approximate="tanh"),
    "adam": _adam,
    "transpose_add": lambda x, y: y + x.T,  # The result takes the first operand's layout.
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x, gain, bias: torch.nn.functional.layer_norm(x, gain.shape, gain, bias),
    "column_variance": lambda x: x.var(0, correction=0),
    "nbody": _nbody,
    "trsm_4": _solve_lower,
    "trsm_16": _solve_lower,
    "trsm_single": _solve_lower,
    "general_solve_3": lambda a, b: torch.linalg.solve_ex(a, b)[0],
    "gaussian_log_density": _gaussian_log_density,
    "gaussian_process": _gaussian_process,
}


def describe(backend: str) -> str:
    if backend == "cuda" and not torch.cuda.is_available():
        raise RuntimeError("PyTorch sees no GPU")
    return f"torch {torch.__version__}"


def measure(name: str, inputs: list[Any], backend: str) -> tuple[float, list[Any]]:
    on_device = [torch.from_numpy(x).to(backend) for x in inputs]
    torch.compiler.reset()
    compiled = torch.compile(PROGRAMS[name], dynamic=False)
    results = compiled(*on_device)
    if backend == "cpu":
        us = waited_us(lambda: compiled(*on_device), lambda _: None)
    else:
        us = queued_us(lambda: compiled(*on_device), lambda _: torch.cuda.synchronize())
    return us, [r.cpu().numpy() for r in (results if isinstance(results, tuple) else [results])]
