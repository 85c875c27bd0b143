"""From input tensors, in JSON or binary, to the matrix that a model takes."""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import orjson
import polars as pl

from ordsel.core.arrays import Array
from ordsel.core.errors import Invalid
from ordsel.features import Encoded, Encoder
from ordsel.features.labels import as_meant
from ordsel.outputs import as_text
from ordsel.tables.numbers import spell_number
from ordsel.tables.spelling import find_columns, listing, show
from ordsel_server.api.v2 import mlserver
from ordsel_server.api.v2.schemas import RequestInput

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
# A matrix with some text in it can only be BYTES, so that takes the other values as well.
_JSON_TYPES: dict[str, tuple[type, ...]] = {"BOOL": (bool,), "BYTES": (str, int, float, bool)}


def encode(
    inputs: Sequence[RequestInput],
    binary: memoryview,
    encoder: Encoder,
    check: Callable[[int], None],
    few: bool,
) -> Encoded:
    """Shapes are checked against the model and their rows by `check`, before any data is read.

    A `few` values are encoded as JSON rows are, since a table takes a millisecond to set up.
    """
    parts = _share_out(inputs, binary)
    features, first = encoder.features, inputs[0]
    # A lone vector under a feature's name is that column, and the others are absent.
    a_column = first.name in features and math.prod(first.shape[1:]) == 1
    if len(inputs) == 1 and not a_column and (len(features) > 1 or len(first.shape) == 2):
        *height, width = first.shape
        if width != len(features):
            expected = f"[rows, {len(features)}], with the columns {listing(features)}"
            raise _refusal(first, f"has the shape {first.shape}, but the model takes {expected}")
        _check_height(math.prod(height), check)
        matrix = _read(first, parts[0]).reshape(-1, width)
        if _all_numbers(encoder, [matrix]):
            return encoder.from_matrix(matrix)
        tensors, columns = [first] * width, list(matrix.T)
    else:
        chosen = [0] if len(inputs) == len(features) == 1 else _positions(inputs, features)
        rows = inputs[chosen[0]].shape[0]
        _check_height(rows, check)
        for tensor in (tensors := [inputs[i] for i in chosen]):
            if tensor.shape not in ([rows], [rows, 1]):
                raise _refusal(tensor, f"has the shape {tensor.shape}, not [{rows}] or [{rows}, 1]")
        columns = [_read(inputs[i], parts[i]) for i in chosen]
        if _all_numbers(encoder, columns):
            return encoder.from_matrix(np.array(columns, np.float64).T)
    columns = [
        values if kind == "number" else _as_labels(tensor, values)
        for values, tensor, kind in zip(columns, tensors, encoder.types, strict=True)
    ]
    if few:
        return encoder.from_rows([*map(list, zip(*map(_cells, columns), strict=True))])
    return encoder.from_frame(pl.DataFrame(list(map(_series, features, columns, strict=True))))


def _share_out(inputs: Sequence[RequestInput], binary: memoryview) -> list[memoryview]:
    parts, end = [], 0
    for tensor in inputs:
        if (tensor.data is None) == (tensor.binary_size is None):
            raise _refusal(tensor, "needs either `data` or the parameter `binary_data_size`")
        start, end = end, end + (tensor.binary_size or 0)
        parts.append(binary[start:end])
    if end != len(binary):
        raise Invalid(
            f"The inputs declare {end:,} bytes of binary data, but {len(binary):,} follow the "
            "JSON. Check `binary_data_size` and the header Inference-Header-Content-Length."
        )
    return parts


def _positions(inputs: Sequence[RequestInput], features: Sequence[str]) -> list[int]:
    positions = {tensor.name: i for i, tensor in enumerate(inputs)}
    for i, tensor in enumerate(inputs):
        if positions[tensor.name] != i:
            raise _refusal(tensor, "is given twice")
    return [positions[name] for name in find_columns(features, positions, "inputs")]


def _check_height(rows: int, check: Callable[[int], None]) -> None:
    if not rows:
        raise Invalid("The inputs need at least one row.")
    check(rows)


def _all_numbers(encoder: Encoder, arrays: Sequence[Array]) -> bool:
    return encoder.all_numbers and all(array.dtype.kind in "iuf" for array in arrays)


def _as_labels(tensor: RequestInput, values: Array) -> Array:
    if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        raise _refusal(tensor, f"is infinite in row {infinite.argmax()}")
    return as_meant(values, DTYPES.get(tensor.datatype, values.dtype))


def _cells(values: Array) -> list[Any]:
    return [None if cell != cell else cell for cell in values.tolist()]  # NaN is missing


def _series(name: str, values: Array) -> pl.Series:
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(
        name, values.astype("f4") if values.dtype == "f2" else values, nan_to_null=True
    )


def _read(tensor: RequestInput, binary: memoryview) -> Array:
    """The values, flat. Binary numbers are not copied."""
    count = math.prod(tensor.shape)
    if tensor.data is not None:
        return _from_json(tensor, count)
    if tensor.datatype == "BYTES":
        return np.array(_decoded(tensor, _texts(tensor, bytes(binary), count)), object)
    dtype = DTYPES[tensor.datatype]
    if len(binary) != (size := count * dtype.itemsize):
        raise _refusal(tensor, f"has {len(binary):,} bytes, but its shape and type take {size:,}")
    return np.frombuffer(binary, "u1") > 0 if dtype.kind == "b" else np.frombuffer(binary, dtype)


def _texts(tensor: RequestInput, binary: bytes, count: int) -> list[str]:
    """Each element is its length in four bytes, then its bytes."""
    texts: list[str] = []
    end = 0
    try:
        while end < len(binary) and len(texts) < count:
            start = end + 4
            end = start + int.from_bytes(binary[end:start], "little")
            texts.append(binary[start:end].decode())
    except UnicodeDecodeError:
        raise _refusal(tensor, f"is not UTF-8 in element {len(texts)}") from None
    if (len(texts), end) != (count, len(binary)):
        raise _refusal(tensor, f"does not hold exactly {count:,} elements, each after its length")
    return texts


def _from_json(tensor: RequestInput, count: int) -> Array:
    cells = tensor.data
    if not isinstance(cells, list):
        raise _refusal(tensor, "needs a list as its `data`")
    if len(tensor.shape) == 2 and set(map(type, cells)) == {list}:
        if set(map(len, cells)) != {tensor.shape[1]}:
            raise _refusal(tensor, f"has rows that do not fit its shape {tensor.shape}")
        cells = list(chain.from_iterable(cells))
    if len(cells) != count:
        raise _refusal(tensor, f"has {len(cells):,} values, but its shape takes {count:,}")
    allowed = {NoneType, *_JSON_TYPES.get(tensor.datatype, (int, float))}
    if not set(map(type, cells)) <= allowed:
        i = next(i for i, cell in enumerate(cells) if type(cell) not in allowed)
        raise _refusal(tensor, f"is {tensor.datatype}, but its element {i} is {show(cells[i])}")
    if tensor.datatype not in _JSON_TYPES:
        return np.array(cells, np.float64)
    return np.array(_decoded(tensor, [*map(_text, cells)]), object)


def _decoded(tensor: RequestInput, texts: Sequence[str | None]) -> Sequence[str | None]:
    """After the tensor's `content_type`."""
    kind = tensor.parameters.content_type if tensor.parameters else None
    if (decode := mlserver.DECODERS.get(kind)) is None:
        return texts
    cells: list[str | None] = []
    try:
        for text in texts:
            cells.append(_text(decode(text)) if text else text)
    except ValueError, orjson.JSONEncodeError:  # the second, for JSON that is nested deeply
        raise _refusal(tensor, f"is not {kind} of UTF-8 text in element {len(cells)}") from None
    return cells


def _text(cell: object) -> str | None:
    return spell_number(cell) if isinstance(cell, float) else as_text(cell)


def _refusal(tensor: RequestInput, fault: str) -> Invalid:
    return Invalid(f"The input {show(tensor.name)} {fault}.")
