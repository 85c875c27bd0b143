"""On which rows a selection model trusts each member most."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field
from scipy.special import rel_entr

from ordsel.core.arrays import Flags, Matrix, Vector
from ordsel.features.grid import FEWEST_ROWS, commonest, grid_of, is_scale, spelled
from ordsel.features.layout import Feature
from ordsel.frozen.predictor import Predictor

# Of a fold's held-out rows.
MOST_ROWS = 1000
MOST_FEATURES, MOST_PARTS = 20, 3
# Hundreds of parts are tried, so a lead of fewer standard errors may be chance.
MARGIN = 3.5
# A smaller lead is not worth showing.
SHOWN = 2

Relation = Literal["is", "≤", "≥"]


class Part(BaseModel):
    """The rows whose value in a column stands in a relation to `value`."""

    column: str
    relation: Relation
    value: str
    share: float
    lead: float = Field(description="Over the share in all rows, in standard errors.")

    @property
    def clear(self) -> bool:
        return self.lead > MARGIN


class Trust(BaseModel):
    share: float = Field(description="Of the rows, on which the member led those selected.")
    parts: list[Part] = Field(description="Where that share is most clearly higher.")


def leaders(predictor: Predictor, X: Matrix) -> Matrix | None:
    """By row and member: 1 for the most competent of those selected, shared among equals."""
    if not (outputs := {"competences", "selected"}).issubset(predictor.outputs):
        return None
    answer = predictor.predict(X, outputs)
    competences = np.where(answer["selected"], answer["competences"], -np.inf)
    # Where the neighbours decide, nobody is selected.
    leading = answer["selected"] & (competences == competences.max(axis=1, keepdims=True))
    return np.asarray(leading / leading.sum(axis=1, keepdims=True).clip(1))


def trust_in_members(
    leading: Matrix, frame: pl.DataFrame, features: Sequence[Feature], target: str
) -> list[Trust]:
    """`frame` has the rows of `leading`, and the most important `features` come first."""
    overall = leading.mean(axis=0)
    # For each member and column, the clearest part.
    found: list[dict[str, Part]] = [{} for _ in overall]
    for relation, value, inside in _parts(frame, features[:MOST_FEATURES], target):
        name, rows = inside.name, inside.fill_null(False).to_numpy()
        if not FEWEST_ROWS <= rows.sum() <= len(rows) - FEWEST_ROWS:
            continue
        shares, leads = leading[rows].mean(axis=0), _leads(leading, rows)
        for own, share, lead in zip(found, shares, leads, strict=True):
            if lead > (own[name].lead if name in own else SHOWN):
                own[name] = Part(
                    column=name, relation=relation, value=value, share=share, lead=lead
                )
    return [
        Trust(share=share, parts=sorted(own.values(), key=lambda part: -part.lead)[:MOST_PARTS])
        for share, own in zip(overall, found, strict=True)
    ]


def _leads(leading: Matrix, rows: Flags) -> Vector:
    """The signed root of a likelihood-ratio statistic, which holds for a rarely trusted member too.

    It is scaled by the rows' variance, since equals that share a row vary less than ones and zeros.
    """
    overall, deviance = leading.mean(axis=0).clip(1e-9, 1 - 1e-9), 0.0
    for part in leading[rows], leading[~rows]:
        share = part.mean(axis=0)
        deviance += 2 * len(part) * (rel_entr(share, overall) + rel_entr(1 - share, 1 - overall))
    scaled = deviance * overall * (1 - overall) / leading.var(axis=0).clip(1e-9)
    return np.asarray(np.sign(leading[rows].mean(axis=0) - overall) * np.sqrt(scaled.clip(0)))


def _parts(
    frame: pl.DataFrame, features: Sequence[Feature], target: str
) -> Iterator[tuple[Relation, str, pl.Series]]:
    for label in commonest(frame[target]):
        yield "is", spelled(label), frame[target] == label
    for feature in features:
        cells = frame[feature.name]
        for value in grid_of(feature, cells):
            if is_scale(feature):
                yield "≤", spelled(value), cells <= value
                yield "≥", spelled(value), cells >= value
            else:
                yield "is", spelled(value), cells == value
