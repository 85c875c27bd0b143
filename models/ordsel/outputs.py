"""Everything that predict can return, and how each output is written as JSON, columns or tensors.

To add an output, give it a row in `OUTPUTS` and have a `Predictor` answer it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
import polars as pl
from pydantic import BaseModel, Field

from ordsel.core.arrays import Array
from ordsel.core.schemas import Label
from ordsel.frozen.predictor import ROUTES, Answer
from ordsel.reasons import Reasons
from ordsel.tables import json_rows

Classes = Sequence[Label]

CONTRIBUTION = "contribution_"


class Tensor(NamedTuple):
    """With `choices`, the values are positions among them."""

    name: str
    values: Array
    choices: Classes = ()


@dataclass(frozen=True)
class Output:
    """A number for each member. The other kinds of output derive from this one."""

    name: str
    column: str  # a table's column, or the prefix of its columns
    row_type: Any  # of one row's value in JSON
    description: str | None = None
    default: bool = False

    def json(self, answer: Answer, classes: Classes) -> Any:
        """As orjson takes it. Numbers stay in arrays, which it writes fastest."""
        return np.ascontiguousarray(answer[self.name])

    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        return _numbered(self.column, answer[self.name])

    def json_from_columns(self, frame: pl.DataFrame) -> list[Any]:
        return frame.rows()

    def tensors(self, answer: Answer, classes: Classes) -> list[Tensor]:
        return [Tensor(self.name, answer[self.name])]


class NumberPerClass(Output):
    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        for label, values in zip(classes, answer[self.name].T, strict=True):
            yield pl.Series(f"{self.column}_{as_text(label)}", values)


class OneColumn(Output):
    def json_from_columns(self, frame: pl.DataFrame) -> list[Any]:
        return [value for row in json_rows(frame) for value in row.values()]


@dataclass(frozen=True)
class Choice(OneColumn):
    """One of the `choices`, or of the classes if there are none."""

    choices: Classes = ()

    def json(self, answer: Answer, classes: Classes) -> Any:
        choices = self.choices or classes
        return [choices[position] for position in answer[self.name].tolist()]

    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        choices = pl.Series(self.column, self.choices or classes, strict=False)
        yield choices.gather(answer[self.name])

    def tensors(self, answer: Answer, classes: Classes) -> list[Tensor]:
        return [Tensor(self.name, answer[self.name], self.choices or classes)]


class ClassPerMember(Output):
    def json(self, answer: Answer, classes: Classes) -> Any:
        return [[classes[position] for position in row] for row in answer[self.name].tolist()]

    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        labels = pl.Series(classes, strict=False)
        return (labels.gather(one).alias(one.name) for one in super().columns(answer, classes))

    def tensors(self, answer: Answer, classes: Classes) -> list[Tensor]:
        return [Tensor(self.name, answer[self.name], classes)]


class SomeMembers(OneColumn):
    def json(self, answer: Answer, classes: Classes) -> Any:
        return [row.nonzero()[0] for row in answer[self.name]]

    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        mask = answer[self.name]
        yield _marked(mask, pl.Series(self.column, np.arange(mask.shape[1], dtype=np.int32)))


class SomeClasses(OneColumn):
    def json(self, answer: Answer, classes: Classes) -> Any:
        return [list(compress(classes, row)) for row in answer[self.name].tolist()]

    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        yield _marked(answer[self.name], pl.Series(self.column, classes, strict=False))


class Neighbours(BaseModel):
    rows: list[int] = Field(description="Row numbers in the DSEL's dataset, from 0.")
    distances: list[float]


class RowsWithDistances(Output):
    def json(self, answer: Answer, classes: Classes) -> Any:
        pairs = zip(answer[self.name].tolist(), answer["distances"].tolist(), strict=True)
        return [{"rows": rows, "distances": distances} for rows, distances in pairs]

    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        yield from super().columns(answer, classes)
        yield from _numbered("distance", answer["distances"])

    def json_from_columns(self, frame: pl.DataFrame) -> list[Any]:
        k = frame.width // 2
        return [{"rows": row[:k], "distances": row[k:]} for row in frame.rows()]

    def tensors(self, answer: Answer, classes: Classes) -> list[Tensor]:
        return [*super().tensors(answer, classes), Tensor("distances", answer["distances"])]


class RowReasons(BaseModel):
    base: float = Field(description="The `value` of a typical row.")
    value: float = Field(
        description="The expected class position, from 0, if the classes are ordered. Otherwise "
        "the probability of the row's label."
    )
    contributions: dict[str, float] = Field(description="By feature. They sum to `value - base`.")


class Contributions(Output):
    """Its array is made by `as_records`."""

    def json(self, answer: Answer, classes: Classes) -> Any:
        return _nested(answer[self.name].dtype.names or (), answer[self.name].tolist())

    def columns(self, answer: Answer, classes: Classes) -> Iterator[pl.Series]:
        records = answer[self.name]
        return (pl.Series(name, records[name].copy()) for name in records.dtype.names or ())

    def json_from_columns(self, frame: pl.DataFrame) -> list[Any]:
        return _nested(frame.columns, frame.rows())

    def tensors(self, answer: Answer, classes: Classes) -> list[Tensor]:
        numbers = answer[self.name][:, None].view(np.float64)
        return [
            Tensor(self.name, numbers[:, 2:]),
            Tensor("base", numbers[:, 0]),
            Tensor("value", numbers[:, 1]),
        ]


_TABLE = (
    Choice("labels", "label", Label, default=True),
    NumberPerClass("probabilities", "probability", list[float], "In the order of `classes`.", True),
    NumberPerClass("cumulative", "cumulative", list[float]),
    NumberPerClass("scores", "score", list[float], "The ordinal rule's raw values."),
    Output(
        "competences",
        "competence",
        list[float],
        "One per member of the pool. Those that weigh by distance need the `inspect` scope.",
        True,
    ),
    SomeMembers("selected", "selected", list[int], "The members that answered.", True),
    Choice("route", "route", Literal[ROUTES], default=True, choices=ROUTES),
    ClassPerMember("member_labels", "member_label", list[Label]),
    RowsWithDistances("neighbours", "neighbour", Neighbours, "Needs the `inspect` scope."),
    SomeClasses("sets", "set", list[Label], "With no gaps, if the classes are ordered."),
    Contributions(
        "reasons", CONTRIBUTION, RowReasons, "They need the `inspect` scope if `competences` do."
    ),
)
OUTPUTS = {output.name: output for output in _TABLE}


def as_table(answer: Answer, names: Sequence[str], classes: Classes) -> pl.DataFrame:
    """Labels keep their type, and `selected` and `sets` are lists."""
    return pl.DataFrame(
        [cells for name in names for cells in OUTPUTS[name].columns(answer, classes)]
    )


def as_records(reasons: Reasons) -> Array:
    """A record for each row, whose fields are a table's columns. So the array has the names."""
    names = ["base", "value", *(CONTRIBUTION + name for name in reasons.contributions)]
    numbers = np.column_stack([reasons.base, reasons.value, *reasons.contributions.values()])
    return numbers.view([(name, np.float64) for name in names])[:, 0]


def as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()


def _nested(columns: Sequence[str], rows: Sequence[Sequence[float]]) -> list[Any]:
    features = [name.removeprefix(CONTRIBUTION) for name in columns[2:]]
    return [
        {"base": base, "value": value, "contributions": dict(zip(features, rest, strict=True))}
        for base, value, *rest in rows
    ]


def _numbered(prefix: str, values: Array) -> Iterator[pl.Series]:
    return (pl.Series(f"{prefix}_{i}", column) for i, column in enumerate(values.T))


def _marked(mask: Array, choices: pl.Series) -> pl.Series:
    """For each row, the list of the choices that it marks."""
    import pyarrow as pa  # slow to import, and not needed for JSON

    offsets = pl.Series(np.append(0, mask.sum(axis=1).cumsum())).to_arrow()
    marked = choices.gather(mask.nonzero()[1]).to_arrow()
    return pl.Series(choices.name, pa.LargeListArray.from_arrays(offsets, marked))
