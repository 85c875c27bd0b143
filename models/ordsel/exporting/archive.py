"""The layout of an export: a signature line, a line of JSON, raw arrays, and a SHA-256 of it all.

Nothing is compressed or pickled, so reading runs no code and takes no more than the file holds.
"""

import hashlib
import math
import os
import re
from collections.abc import Generator
from typing import Annotated, Any, BinaryIO

import numpy as np
import orjson
from pydantic import Field

from ordsel.core.arrays import Array
from ordsel.core.errors import Invalid, TooLarge
from ordsel.core.schemas import Schema
from ordsel.kernels.tree_layouts import SPLIT
from ordsel.tables import TableLimits, parse_json

FORMAT = 1
MAX_JSON_BYTES = 64 << 20
# A tree of cuts may nest as deep as there are classes.
MAX_DEPTH = 200
SLICE = 1 << 20

_ARRAY = "$array"
_NUMBERS = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8")
_DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(name) for name in _NUMBERS} | {"split": SPLIT}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_DIGEST_BYTES = hashlib.sha256().digest_size


class Export(Schema):
    """`format` is that of the model."""

    format: int
    description: dict[str, Any]
    model: dict[str, Any]


class _ArrayHeader(Schema):
    dtype: str
    shape: list[Annotated[int, Field(ge=0, lt=2**31, strict=True)]] = Field(max_length=4)


def write(document: dict[str, Any]) -> tuple[int, Generator[bytes]]:
    """The size and the bytes of the file for JSON values and arrays."""
    arrays: list[Array] = []

    def set_aside(array: Array) -> dict[str, Any]:
        arrays.append(array)
        return {_ARRAY: {"dtype": _NAMES[array.dtype], "shape": array.shape}}

    head = b"ordsel-export %d\n%s\n" % (FORMAT, orjson.dumps(document, set_aside))

    def content() -> Generator[bytes]:
        digest, pending = hashlib.sha256(), bytearray(head)
        for array in arrays:
            raw = array.ravel().view(np.uint8).data
            for start in range(0, len(raw), SLICE):
                pending += raw[start : start + SLICE]
                if len(pending) >= SLICE:
                    digest.update(pending)
                    yield bytes(pending)
                    pending.clear()
        digest.update(pending)
        yield bytes(pending) + digest.digest()

    return len(head) + sum(array.nbytes for array in arrays) + _DIGEST_BYTES, content()


def check_signature(file: BinaryIO) -> None:
    signature = re.fullmatch(rb"ordsel-export (\d+)\r?\n", file.readline(32))
    if signature is None:
        raise Invalid(
            "The file is not an Ordsel export. Make one with `ordsel export`.",
            code="invalid_export",
        )
    if int(signature[1]) > FORMAT:
        raise Invalid(
            "The export comes from a later release of Ordsel. Upgrade this service.",
            code="export_too_new",
        )


def read(file: BinaryIO) -> Any:
    """What `write` was given. Arrays that the file does not hold exactly raise `ValueError`."""
    check_signature(file)
    start, end = file.tell(), file.seek(0, os.SEEK_END) - _DIGEST_BYTES
    _check_digest(file, end)
    file.seek(start)
    line = file.readline(MAX_JSON_BYTES + 1)
    if len(line) > MAX_JSON_BYTES:
        raise TooLarge(f"The export's JSON is over the limit of {MAX_JSON_BYTES:,} bytes.")

    def restore(value: Any) -> Any:
        if isinstance(value, list):
            return [restore(item) for item in value]
        if not isinstance(value, dict):
            return value
        if _ARRAY not in value:
            return {key: restore(item) for key, item in value.items()}
        header = _ArrayHeader.model_validate(value[_ARRAY])
        if (dtype := _DTYPES.get(header.dtype)) is None:
            raise ValueError(f"an array has the unknown dtype {header.dtype!r}")
        size = math.prod(header.shape) * dtype.itemsize
        if size > end - file.tell():
            raise ValueError(f"an array of shape {header.shape} is larger than the file")
        raw = np.empty(size, np.uint8)
        file.readinto(raw.data)  # type: ignore[attr-defined]
        return (raw > 0 if header.dtype == "|b1" else raw.view(dtype)).reshape(header.shape)

    document = restore(parse_json(line, TableLimits(max_depth=MAX_DEPTH), first_line=2))
    if file.tell() != end:
        raise ValueError("the file holds more than its arrays")
    return document


def _check_digest(file: BinaryIO, end: int) -> None:
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, end, SLICE):
        digest.update(file.read(min(SLICE, end - start)))
    if file.read() != digest.digest():
        raise Invalid(
            "The export does not match its checksum: it was cut short or changed. Export it "
            "again, and send it as binary data.",
            code="invalid_export",
        )
