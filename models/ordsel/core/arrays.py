"""Array types that carry their dtype and rank, and ways to go through their rows.

One annotation serves three readers: mypy, the validation of stored models, and the signatures
that kernels are compiled for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic_core import core_schema

Array = NDArray[Any]


@dataclass(frozen=True)
class ArrayType:
    """A writable, C-ordered array of one dtype and rank."""

    dtype: DTypeLike
    ndim: int

    def coerce(self, value: object) -> Array:
        if not isinstance(value, np.ndarray) or value.ndim != self.ndim:
            raise ValueError(f"expected an array with {self.ndim} dimensions")
        if not np.can_cast(value.dtype, self.dtype, "same_kind"):
            raise ValueError(f"expected an array of {np.dtype(self.dtype)}, not {value.dtype}")
        return np.require(value, self.dtype, ["C", "W", "A", "E"])

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.coerce)


Vector = Annotated[Array, ArrayType(np.float64, 1)]
Matrix = Annotated[Array, ArrayType(np.float64, 2)]
Cube = Annotated[Array, ArrayType(np.float64, 3)]
SingleCube = Annotated[Array, ArrayType(np.float32, 3)]
Indices = Annotated[Array, ArrayType(np.int64, 1)]
IndexMatrix = Annotated[Array, ArrayType(np.int64, 2)]
CodeMatrix = Annotated[Array, ArrayType(np.uint32, 2)]
LabelMatrix = Annotated[Array, ArrayType(np.int16, 2)]
Flags = Annotated[Array, ArrayType(np.bool_, 1)]
Mask = Annotated[Array, ArrayType(np.bool_, 2)]


def within(indices: Array, stop: int, start: int = 0) -> bool:
    """Whether every index lies in `start..stop - 1`."""
    return indices.size == 0 or bool(start <= indices.min() and indices.max() < stop)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Full of NaN, and starting on a cache line, so that no vector load spans two."""
    size = int(np.prod(shape))
    buffer = np.full(size + 64, np.nan, dtype)
    skip = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[skip : skip + size].reshape(shape)


def slices(rows: int, size: int) -> Iterator[slice]:
    """Consecutive runs of `size` rows, or of one if `size` is 0."""
    size = max(size, 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def subset_of(values: Array | None, rows: Array | slice) -> Array | None:
    """The rows' weights, groups or times, if there are any."""
    return None if values is None else values[rows]


def arrays_at(owner: object, rows: Indices) -> dict[str, Any]:
    """The given rows of each array that a dataclass holds, by name."""
    return {name: one[rows] for name, one in vars(owner).items() if isinstance(one, np.ndarray)}


def sample_of(X: Matrix, most: int) -> Matrix:
    """Evenly spaced rows."""
    return X[:: -(-len(X) // most)]
