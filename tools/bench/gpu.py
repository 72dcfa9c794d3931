"""What the driver and cuBLAS achieve by themselves. It needs no Python package."""

import ctypes
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from timing import queued_us

CUBLAS_SIDE_RIGHT = 1
CUBLAS_FILL_MODE_UPPER = 1
CUBLAS_OP_N = 0
CUBLAS_DIAG_NON_UNIT = 0


def _call(library: ctypes.CDLL, name: str, *arguments: Any) -> None:
    if code := library[name](*arguments):
        raise RuntimeError(f"{name} returned error {code}")


def _open_cublas() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcublas.so.13")
    except OSError:
        return ctypes.CDLL("/usr/local/cuda/lib64/libcublas.so.13")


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

    def trsm_us(self, batch: int, order: int) -> float:
        """A lower solve in place, on square row-major f32 matrices. Graft's also copies the right-hand sides."""
        blas, handle, n = _open_cublas(), c_void_p(), c_int64(order)
        _call(blas, "cublasCreate_v2", byref(handle))
        _call(blas, "cublasSetStream_v2", handle, self._stream)
        # With the identity, repeated solves in place neither overflow nor vanish.
        identity = b"".join(bytes(4 * i) + struct.pack("f", 1) + bytes(4 * (order - 1 - i)) for i in range(order))
        flags = (CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT)
        head = (handle, *flags, n, n, byref(c_float(1)))

        def pointers(base: c_void_p) -> bytes:
            return struct.pack(f"{batch}Q", *((base.value or 0) + i * len(identity) for i in range(batch)))

        try:
            with self._memory(identity, batch) as a, self._memory(struct.pack("f", 0.7), batch * order**2) as b:
                if batch == 1:
                    return queued_us(lambda: _call(blas, "cublasStrsm_v2_64", *head, a, n, b, n), self._wait)
                with self._memory(pointers(a)) as each_a, self._memory(pointers(b)) as each_b:
                    arguments = (*head, each_a, n, each_b, n, c_int64(batch))
                    return queued_us(lambda: _call(blas, "cublasStrsmBatched_64", *arguments), self._wait)
        finally:
            _call(blas, "cublasDestroy_v2", handle)
