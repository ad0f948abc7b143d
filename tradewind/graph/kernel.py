"""What every compiled loop shares."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_LINE = 64  # bytes

# Reordered sums let loops vectorise; infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp"},
    "no_cfunc_wrapper": True,
}
_FLAT: dict[str, Any] = _OPTIONS | {"_nrt": False, "forceinline": True}


def kernel(function: Function) -> Function:
    """Compile once, keep the result on disk, and let other threads run meanwhile."""
    return _compiled(function, nogil=True, **_OPTIONS)


def brief_kernel(function: Function) -> Function:
    """A kernel that keeps the interpreter's lock, as getting it back would outlast the work."""
    return _compiled(function, **_OPTIONS)


def flat_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns an array.

    That lets it do without reference counts, which cost more than most loops' own work.
    """
    return _compiled(function, nogil=True, **_FLAT)


def step(function: Function) -> Function:
    """Part of other kernels, flat and quick to compile. Called from Python, it is plain Python."""
    return cast(Function, register_jitable(**_FLAT)(function))


def _compiled(function: Function, **options: Any) -> Function:
    compiled = numba.njit(**options)(function)
    # An account that may write nowhere, as some services are, compiles at every start.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def emit(_: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], shape)
        builder.call(hint, [builder.inttoptr(values[0], pointer), *map(number, (0, 2, 1))])

    return numba.void(address), emit


@step
def prefetch(array: np.ndarray, row: int) -> None:
    """Start fetching a row into the cache. It is only a hint, so any row number is harmless."""
    start = np.int64(array.ctypes.data) + row * array.strides[0]
    for offset in range(0, array.strides[0], CACHE_LINE):
        _prefetch(start + offset)  # type: ignore[call-arg]


def grown(array: np.ndarray, rows: int, fill: Any = 0) -> np.ndarray:
    """The array if it has that many rows, else a copy with room for more."""
    if rows <= len(array):
        return array
    # Zeroed pages take no memory until they are written, so spare rows are free.
    larger = np.zeros((max(rows, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    if fill:
        larger[len(array) :] = fill
    return larger


@flat_kernel
def scramble(number: int) -> int:
    """Thirty-one well-mixed bits: a repeatable stand-in for a random draw."""
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed >> np.uint64(33))  # type: ignore[return-value]
