"""Everyday products and convolutions, and their gradients, written as a JAX user writes them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from workloads import Array, Program, normal, workload

NHWC = ("NHWC", "HWIO", "NHWC")
NCHW = ("NCHW", "OIHW", "NCHW")


def conv(layout: tuple[str, str, str], stride: int = 1, groups: int = 1) -> Callable[[Array, Array], Array]:
    return lambda x, w: lax.conv_general_dilated(
        x, w, (stride, stride), "SAME", dimension_numbers=layout, feature_group_count=groups
    )


def gradient(function: Any, of: int) -> Any:
    """Takes the function's two operands, and the gradient of its result."""
    return lambda x, w, dy: jax.vjp(function, x, w)[1](dy)[of]


@workload("products", 40, 2000)
def square(n: int) -> Program:
    return jnp.matmul, [normal(n, n), normal(n, n)]


@workload("products", 32, 2048)
def left_transposed(n: int) -> Program:
    return (lambda a, b: a.T @ b), [normal(1024, n), normal(1024, 1024)]


@workload("products", 100, 200_000)
def gram(n: int) -> Program:
    return (lambda x: x.T @ x), [normal(n, 50)]


@workload("products", 5, 8192)
def classifier(n: int) -> Program:
    return (lambda x, w, b: x @ w + b), [normal(n, 768), normal(768, 10), normal(10)]


@workload("products", 64, 4096)
def eight_rows(n: int) -> Program:
    return (lambda x, w: jax.nn.gelu(x @ w)), [normal(8, 2048), normal(2048, n, scale=0.02)]


@workload("products", 64, 4096)
def eight_rows_transposed(n: int) -> Program:
    return (lambda x, w: x @ w.T), [normal(8, 2048), normal(n, 2048)]


@workload("products", 64, 3000)
def matrix_vector(n: int) -> Program:
    return (lambda w, x: jnp.tanh(w @ x)), [normal(n, 2000, scale=0.02), normal(2000)]


@workload("products", 64, 3000)
def vector_matrix(n: int) -> Program:
    return (lambda x, w: jnp.tanh(x @ w)), [normal(2000), normal(2000, n, scale=0.02)]


@workload("products", 4, 5000)
def batched_16(n: int) -> Program:
    return jnp.matmul, [normal(n, 16, 16), normal(n, 16, 16)]


@workload("products", 4, 20_000)
def batched_7(n: int) -> Program:
    return jnp.matmul, [normal(n, 7, 7), normal(n, 7, 7)]


@workload("products", 30, 1000)
def square_bf16(n: int) -> Program:
    def product(a: Array, b: Array) -> Array:
        return jnp.matmul(a.astype(jnp.bfloat16), b.astype(jnp.bfloat16), preferred_element_type=jnp.float32)

    return product, [normal(n, n), normal(n, n)]


@workload("products", 30, 700)
def square_complex(n: int) -> Program:
    return jnp.matmul, [normal(n, n) + 1j * normal(n, n), normal(n, n) + 1j * normal(n, n)]


@workload("convolutions", 1, 8)
def conv_nchw(n: int) -> Program:
    return conv(NCHW), [normal(n, 96, 28, 28), normal(128, 96, 3, 3)]


@workload("convolutions", 1, 4)
def conv_stem(n: int) -> Program:
    return conv(NHWC, 2), [normal(n, 224, 224, 3), normal(7, 7, 3, 64)]


@workload("convolutions", 1, 8)
def conv_depthwise(n: int) -> Program:
    return conv(NHWC, 1, 144), [normal(n, 56, 56, 144), normal(3, 3, 1, 144)]


@workload("convolutions", 1, 8)
def conv_depthwise_nchw(n: int) -> Program:
    return conv(NCHW, 1, 144), [normal(n, 144, 56, 56), normal(144, 1, 3, 3)]


@workload("convolutions", 1, 8)
def conv_grouped(n: int) -> Program:
    return conv(NHWC, 1, 32), [normal(n, 28, 28, 256), normal(3, 3, 8, 256)]


@workload("convolutions", 1, 8)
def input_gradient(n: int) -> Program:
    return gradient(conv(NHWC, 2), 0), [normal(n, 56, 56, 64), normal(3, 3, 64, 128), normal(n, 28, 28, 128)]


@workload("convolutions", 1, 8)
def input_gradient_nchw(n: int) -> Program:
    return gradient(conv(NCHW, 2), 0), [normal(n, 64, 56, 56), normal(128, 64, 3, 3), normal(n, 128, 28, 28)]


@workload("convolutions", 1, 8)
def kernel_gradient(n: int) -> Program:
    return gradient(conv(NHWC), 1), [normal(n, 56, 56, 64), normal(3, 3, 64, 64), normal(n, 56, 56, 64)]


@workload("convolutions", 1, 8)
def kernel_gradient_nchw(n: int) -> Program:
    return gradient(conv(NCHW, 2), 1), [normal(n, 64, 56, 56), normal(128, 64, 3, 3), normal(n, 128, 28, 28)]


@workload("convolutions", 1, 4)
def depthwise_gradient(n: int) -> Program:
    return gradient(conv(NHWC, 1, 144), 1), [normal(n, 28, 28, 144), normal(3, 3, 1, 144), normal(n, 28, 28, 144)]
