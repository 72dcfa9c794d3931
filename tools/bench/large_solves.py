"""Factorisations and solves that go to LAPACK and BLAS: single large matrices, and batches of middling ones."""

import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_factor, cho_solve, lu_factor
from workloads import Array, Program, normal, solve_lower, triangular, workload


def dominant(*shape: int) -> np.ndarray:
    """Well conditioned, and positive definite in either triangle."""
    return normal(*shape, scale=0.25 / shape[-1] ** 0.5) + np.eye(shape[-1], dtype=np.float32)


def _solve_definite(a: Array, b: Array) -> Array:
    return cho_solve(cho_factor(a), b)


@workload("one_matrix", 300, 1900)
def large_cholesky(n: int) -> Program:
    return jnp.linalg.cholesky, [dominant(n, n)]


@workload("one_matrix", 270, 1300)
def large_definite_solve_f64(n: int) -> Program:
    return _solve_definite, [dominant(n, n).astype(np.float64), normal(n, 3).astype(np.float64)]


@workload("one_matrix", 300, 1700)
def large_general_solve(n: int) -> Program:
    return jnp.linalg.solve, [dominant(n, n)[::-1].copy(), normal(n)]


@workload("one_matrix", 400, 1100)
def large_lu_f64(n: int) -> Program:
    return lu_factor, [dominant(n, n)[::-1].astype(np.float64)]


@workload("one_matrix", 500, 3000)
def large_substitution(n: int) -> Program:
    return solve_lower, [triangular(1, n)[0], normal(n)]


@workload("many_matrices", 3, 600)
def choleskys_of_100(n: int) -> Program:
    return jnp.linalg.cholesky, [dominant(n, 100, 100)]


@workload("many_matrices", 3, 700)
def general_solves_of_72(n: int) -> Program:
    return jnp.linalg.solve, [dominant(n, 72, 72)[:, ::-1].copy(), normal(n, 72, 2)]


@workload("many_matrices", 3, 500)
def substitutions_of_120(n: int) -> Program:
    return solve_lower, [triangular(n, 120), normal(n, 120, 1)]


@workload("many_matrices", 1, 100)
def wide_solves_of_48_f64(n: int) -> Program:
    return solve_lower, [triangular(n, 48).astype(np.float64), normal(n, 48, 500).astype(np.float64)]
