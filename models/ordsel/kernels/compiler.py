"""Kernels are serial and release the GIL: Numba's own threading is unsafe in a server."""

import inspect
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

_KERNELS: list[Any] = []


def helper[F: Callable[..., Any]](function: F, **options: object) -> F:
    """Compile a function that only kernels call.

    Keep it in its callers' file: Numba renews its cache only when that file changes.
    """
    compiler = numba.njit(nogil=True, cache=True, error_model="numpy", **options)
    return cast(F, compiler(function))


def inline[F: Callable[..., Any]](function: F) -> F:
    """A helper whose code goes into its callers', where its constants are folded in."""
    return helper(function, forceinline=True)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function on first use, or in `warm`, for the types in its annotations."""
    _KERNELS.append(compiled := helper(function))
    return compiled


def warm() -> None:
    """Compile every kernel, or load it from the cache, so that no request has to."""
    for compiled in _KERNELS:
        parameters = inspect.signature(compiled.py_func).parameters.values()
        compiled.compile(tuple(_numba_type(parameter.annotation) for parameter in parameters))


def _numba_type(annotation: Any) -> Any:
    if annotation in (int, float, bool):
        return numba.typeof(annotation())
    (array,) = annotation.__metadata__
    return numba.types.Array(numba.from_dtype(np.dtype(array.dtype)), array.ndim, "C")
