"""From a model's arrays to the bytes of a reply."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from app.prediction.decoding import Batch
from app.registry.fitted import FittedModel, Version
from app.schemas import Label
from app.tables import write_csv
from models.predictor import ROUTES, Answer


@dataclass(slots=True)
class Reply:
    body: bytes
    version: Version
    rows: int
    # How many rows got each class, if labels were asked for.
    tally: list[int]
    warnings: list[str]


def respond(version: Version, model: FittedModel, batch: Batch, csv: bool) -> Reply:
    answer = model.predict(batch.X, batch.outputs)
    classes = model.target.classes
    if csv:
        file = io.BytesIO()
        write_csv(as_frame(answer, batch, classes), file)
        body = file.getvalue()
    else:
        document = {"model": version.model, "version": version.number, "classes": classes}
        if batch.ids is not None:
            document["ids"] = batch.ids
        for name in batch.outputs:
            document[name] = as_json(answer, name, classes)
        document["warnings"] = batch.warnings
        body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    tally = np.bincount(answer["labels"]).tolist() if "labels" in answer else []
    return Reply(body, version, len(batch.X), tally, batch.warnings)


def as_json(answer: Answer, name: str, classes: Sequence[Label]) -> Any:
    """One output as orjson takes it. Numbers stay in arrays, which it writes fastest."""
    values = answer[name]
    match name:
        case "labels":
            return [classes[position] for position in values.tolist()]
        case "route":
            return [ROUTES[position] for position in values.tolist()]
        case "selected":
            return [row.nonzero()[0] for row in values]
        case "member_labels":
            return [[classes[position] for position in row] for row in values.tolist()]
        case "neighbours":
            pairs = zip(values.tolist(), answer["distances"].tolist(), strict=True)
            return [{"rows": rows, "distances": distances} for rows, distances in pairs]
    return np.ascontiguousarray(values)


def as_frame(answer: Answer, batch: Batch, classes: Sequence[Label]) -> pl.DataFrame:
    """The outputs side by side, with a column per class, member or neighbour."""
    columns = [column for name in batch.outputs for column in _columns(answer, name, classes)]
    if batch.ids is not None:
        name = batch.id_column
        if any(column.name == name for column in columns):
            name = "id"
        columns.insert(0, pl.Series(name, [*map(_cell, batch.ids)], pl.String))
    return pl.DataFrame(columns)


def _columns(answer: Answer, name: str, classes: Sequence[Label]) -> Iterator[pl.Series]:
    values, labels = answer[name], pl.Series([*map(_cell, classes)])
    match name:
        case "labels":
            yield labels.gather(values).alias("label")
        case "route":
            yield pl.Series(name, ROUTES).gather(values)
        case "selected":
            yield pl.Series(name, [" ".join(map(str, row.nonzero()[0].tolist())) for row in values])
        case "member_labels":
            for member, column in enumerate(values.T):
                yield labels.gather(column).alias(f"member_label_{member}")
        case "neighbours":
            for prefix, block in (("neighbour", values), ("distance", answer["distances"])):
                for rank, column in enumerate(block.T):
                    yield pl.Series(f"{prefix}_{rank}", column)
        case "competences":
            for member, column in enumerate(values.T):
                yield pl.Series(f"competence_{member}", column)
        case _:
            prefix = {"probabilities": "probability", "scores": "score"}.get(name, name)
            for label, column in zip(labels, values.T, strict=True):
                yield pl.Series(f"{prefix}_{label}", column)


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()
