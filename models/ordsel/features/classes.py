"""The classes that a target column holds, and their order."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ordsel.core.errors import Invalid
from ordsel.core.schemas import Label
from ordsel.features.labels import Lookup, as_numbers
from ordsel.tables import Column
from ordsel.tables.spelling import listing, show

MOST_CLASSES = 1_000

_MAYBE_MISSING = {"?", "na", "n/a", "#n/a", "<na>", "nan", "null"}


class Classes(NamedTuple):
    labels: list[Label]
    counts: list[int]
    ordered: bool


def find_classes(
    cells: pl.Series, column: Column, order: Sequence[Label] | None, *, insist: bool, settled: bool
) -> Classes:
    """The classes in `cells`, which has no nulls.

    `insist`: the caller says that these are classes, however many. `settled`: the upload said
    which texts are missing values.
    """
    name = show(column.name)
    _check_count(cells, name, insist or order is not None)
    values, counts = cells.alias("label").value_counts().sort("label").get_columns()
    labels = _labels(values, column)
    if order is None and not settled and not column.order:
        _check_markers(labels, name)
    if order is not None:
        classes = _in_order(labels, order, name)
    elif column.order:
        declared = None if column.quoted else as_numbers(column.order)
        classes = _in_order(labels, declared or column.order, name)
    elif numbers := as_numbers([str(label) for label in labels]):
        classes = [labels[numbers.index(number)] for number in sorted(numbers)]
    else:
        return Classes(labels, counts.to_list(), ordered=column.type != "category")
    count = dict(zip(labels, counts, strict=True))
    return Classes(classes, [count.get(label, 0) for label in classes], ordered=True)


def _labels(values: pl.Series, column: Column) -> list[Label]:
    """`values` in the JSON type that the file gave them."""
    if column.words:
        return [column.words[value] for value in values]
    if column.type == "number":
        return [str(value) if column.quoted else value for value in values]
    if column.type == "boolean" and not column.quoted:
        return values.to_list()
    texts = values.cast(pl.String).to_list()
    return list((not column.quoted and as_numbers(texts)) or texts)


def _check_count(cells: pl.Series, name: str, insist: bool) -> None:
    count, rows = cells.n_unique(), len(cells)
    if count < 2:
        found = f"only one class, {show(cells[0])}" if count else "no values"
        raise _refusal(f"The target {name} has {found}", "A fit needs at least two classes.")
    if cells.dtype.is_float():
        continuous = count > 20 or count > max(5, rows / 2)
    else:
        continuous = count > max(15, rows / 3) or (cells.dtype != pl.String and count > 100)
    if count > MOST_CLASSES or (continuous and not insist):
        kind = "free text or an identifier" if cells.dtype == pl.String else "continuous"
        raise _refusal(
            f"The target {name} looks {kind}: it has {count:,} distinct values in {rows:,} rows",
            "Group them into a few classes, or choose another target. If they are classes "
            f"({MOST_CLASSES:,} at most), name the target in `categorical`.",
        )


def _check_markers(labels: list[Label], name: str) -> None:
    for label in labels:
        if isinstance(label, str) and label.lower() in _MAYBE_MISSING:
            raise _refusal(
                f"In the target {name}, {show(label)} could be a class or a missing value",
                f"To leave those rows out, upload the table again with `missing={label}`. To keep "
                "it as a class, list it in `class_order`, or upload with an empty `missing=`.",
            )


def _in_order(labels: list[Label], order: Sequence[Label], name: str) -> list[Label]:
    """`order`, spelled as the data spells it. It may name classes that have no rows."""
    lookup = Lookup(labels)
    classes = [label if (i := lookup.find(label)) is None else labels[i] for label in order]
    if absent := [label for label in labels if label not in classes]:
        raise _refusal(
            f"`class_order` lacks {listing(absent)}",
            f"List every label of {name} from low to high: {listing(labels, 50)}. A label that "
            "means no value can be given as `missing` at upload.",
            "class_order",
        )
    if len(set(classes)) < len(classes) or len(classes) > MOST_CLASSES:
        remedy = f"List each label once, and at most {MOST_CLASSES:,}."
        raise _refusal("`class_order` repeats a label or is too long", remedy, "class_order")
    return classes


def _refusal(message: str, remedy: str, field: str = "target") -> Invalid:
    if field == "target":
        return Invalid.at(message, remedy, field=field, code="invalid_target")
    return Invalid.at(message, remedy, field=field, code="invalid_class_order")
