"""The cells of JSON rows, picked by name or by position."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

from ordsel.core.errors import Invalid
from ordsel.tables.spelling import find_columns, listing, show

Names = tuple[str, ...]
Picker = Callable[[Any], Sequence[Any]]


def pick(rows: Sequence[Any], columns: Names, names: Names) -> list[Any]:
    """The cells called `names`, row after row. `columns` names the cells of rows that are lists."""
    if not names:
        return []
    kinds = set(map(type, rows))
    try:
        if kinds == {dict}:
            return list(chain.from_iterable(map(_by_key(names), rows)))
        if kinds == {list} and set(map(len, rows)) == {len(columns)}:
            ordered = rows if columns == names else map(_by_position(columns, names), rows)
            return list(chain.from_iterable(ordered))
    except KeyError, Invalid:
        pass  # some row is unlike the rest, or spells its keys otherwise
    return [cell for i, row in enumerate(rows) for cell in _pick_row(i, row, columns, names)]


def column_of(rows: Sequence[Any], columns: Sequence[str] | None, name: str) -> list[Any]:
    """One column of JSON rows, as it was sent."""
    return pick(rows, tuple(columns or ()), (name,))


def _pick_row(i: int, row: object, columns: Names, names: Names) -> Sequence[Any]:
    if isinstance(row, dict):
        columns, row = tuple(row), list(row.values())
    elif not isinstance(row, list):
        raise _refusal(i, f"is {show(row)}, but a row is an object or a list")
    elif len(row) != len(columns):
        raise _refusal(i, f"has {len(row)} values for {len(columns)} columns: {listing(columns)}")
    try:
        return _by_position(columns, names)(row)
    except Invalid as error:
        faults = (fault.model_copy(update={"row": i}) for fault in error.errors)
        raise Invalid(f"Row {i}: {error.detail}", *faults, code=error.code) from None


def _refusal(i: int, fault: str) -> Invalid:
    return Invalid.at(f"Row {i} {fault}.", field="rows", row=i)


@lru_cache(256)
def _by_key(keys: tuple[str | int, ...]) -> Picker:
    return itemgetter(*keys) if len(keys) > 1 else lambda row: (row[keys[0]],)


@lru_cache(64)
def _by_position(columns: Names, names: Names) -> Picker:
    found = find_columns(names, columns, "rows")
    positions = {name: j for j, name in enumerate(columns)}
    repeated = {name for j, name in enumerate(columns) if positions[name] != j}
    if twice := repeated.intersection(found):
        raise Invalid(f"`columns` names {listing(twice)} twice.")
    return _by_key(tuple(positions[name] for name in found))
