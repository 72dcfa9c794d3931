"""What the driver, cuBLAS and cuSOLVER achieve by themselves. It needs no Python package."""

import ctypes
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from functools import partial
from typing import Any

from timing import queued_us

CUBLAS_SIDE_RIGHT = 1
CUBLAS_FILL_MODE_LOWER = 0
CUBLAS_FILL_MODE_UPPER = 1
CUBLAS_OP_N = 0
CUBLAS_DIAG_NON_UNIT = 0


def _call(library: ctypes.CDLL, name: str, *arguments: Any) -> None:
    if code := library[name](*arguments):
        raise RuntimeError(f"{name} returned error {code}")


def _open(soname: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(soname)
    except OSError:
        return ctypes.CDLL(f"/usr/local/cuda/lib64/{soname}")


def identity(typecode: str, order: int) -> "array[float]":
    """With it, repeated solves and factorisations in place neither overflow nor vanish."""
    return array(typecode, (float(i % (order + 1) == 0) for i in range(order * order)))


class Gpu:
    """The first GPU, with a stream."""

    def __init__(self) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        self.is_emulated = hasattr(self._driver, "GraftEmulator")
        device, context, self._stream = c_int(), c_void_p(), c_void_p()
        _call(self._driver, "cuInit", 0)
        _call(self._driver, "cuDeviceGet", byref(device), 0)
        _call(self._driver, "cuDevicePrimaryCtxRetain", byref(context), device)
        _call(self._driver, "cuCtxPushCurrent_v2", context)
        _call(self._driver, "cuStreamCreate", byref(self._stream), 0)

    def _wait(self, _: object = None) -> None:
        _call(self._driver, "cuStreamSynchronize", self._stream)

    @contextmanager
    def _memory(self, piece: bytes, repeats: int = 1) -> Iterator[c_void_p]:
        address, data = c_void_p(), piece * repeats
        _call(self._driver, "cuMemAlloc_v2", byref(address), c_size_t(len(data)))
        try:
            _call(self._driver, "cuMemcpyHtoDAsync_v2", address, data, c_size_t(len(data)), self._stream)
            self._wait()
            yield address
        finally:
            _call(self._driver, "cuMemFree_v2", address)

    def copy_bandwidth(self) -> float:
        """Bytes read and written in a microsecond, by a copy that is far larger than the caches."""
        piece = bytes(range(256))
        repeats = 1 << (12 if self.is_emulated else 21)
        size = len(piece) * repeats
        with self._memory(piece, repeats) as source, self._memory(piece, repeats) as target:
            arguments = (target, source, c_size_t(size), self._stream)
            return 2 * size / queued_us(lambda: _call(self._driver, "cuMemcpyDtoDAsync_v2", *arguments), self._wait)

    @contextmanager
    def _batch(self, matrix: "array[float]", batch: int) -> Iterator[tuple[c_void_p, c_void_p]]:
        """Copies of the matrix, and pointers to each."""
        piece = matrix.tobytes()
        with self._memory(piece, batch) as first:
            addresses = array("Q", ((first.value or 0) + i * len(piece) for i in range(batch)))
            with self._memory(addresses.tobytes()) as pointers:
                yield first, pointers

    @contextmanager
    def _handle(self, library: ctypes.CDLL, names: str) -> Iterator[c_void_p]:
        handle = c_void_p()
        _call(library, names.format("Create"), byref(handle))
        try:
            _call(library, names.format("SetStream"), handle, self._stream)
            yield handle
        finally:
            _call(library, names.format("Destroy"), handle)

    def trsm_us(self, batch: int, order: int, sides: int, typecode: str = "f") -> float:
        """A lower solve in place, on row-major matrices."""
        blas, m, n = _open("libcublas.so.13"), c_int64(sides), c_int64(order)
        letter, one = ("S", c_float(1)) if typecode == "f" else ("D", c_double(1))
        flags = (CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT)
        with (
            self._handle(blas, "cublas{}_v2") as handle,
            self._batch(identity(typecode, order), batch) as (a, each_a),
            self._batch(array(typecode, [0.7]) * (order * sides), batch) as (b, each_b),
        ):
            routine = f"cublas{letter}trsm_v2_64" if batch == 1 else f"cublas{letter}trsmBatched_64"
            operands = (a, n, b, m) if batch == 1 else (each_a, n, each_b, m, c_int64(batch))
            return queued_us(lambda: _call(blas, routine, handle, *flags, m, n, byref(one), *operands), self._wait)

    def potrf_us(self, batch: int, order: int, typecode: str = "f") -> float:
        """Cholesky factorisations in place, of whichever triangle is quicker."""
        solver = _open("libcusolver.so.12")
        routine = f"cusolverDn{'S' if typecode == 'f' else 'D'}potrfBatched"
        with (
            self._handle(solver, "cusolverDn{}") as handle,
            self._batch(identity(typecode, order), batch) as (_, each),
            self._memory(bytes(4), batch) as info,
        ):
            return min(
                queued_us(partial(_call, solver, routine, handle, fill, order, each, order, info, batch), self._wait)
                for fill in (CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER)
            )
