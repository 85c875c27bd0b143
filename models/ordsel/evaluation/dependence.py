"""Partial dependence (Friedman, 2001): the mean answer as one feature is set to other values."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import polars as pl
from pydantic import BaseModel

from ordsel.evaluation.importance import SECONDS
from ordsel.features import Encoder, Labelled
from ordsel.features.grid import MOST_LEVELS, grid_of, spelled
from ordsel.features.layout import Feature
from ordsel.frozen.predictor import Predictor

MAIN_FEATURES = 4
FEWEST_ROWS, MOST_ROWS = 30, 500


class Point(BaseModel):
    value: str
    probabilities: list[float]


class Dependence(BaseModel):
    feature: str
    points: list[Point]


def dependences(
    encoder: Encoder,
    predictor: Predictor,
    data: Labelled,
    features: Sequence[Feature],
    seed: int,
) -> list[Dependence]:
    """For the first few of the `features` that have values to compare, over training rows."""
    affordable = SECONDS / (MAIN_FEATURES * MOST_LEVELS * max(predictor.cost, 1e-9))
    frame, weight = data.frame, np.ones(len(data.y)) if data.weight is None else data.weight
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weight))
    rows = rows[: int(np.clip(affordable, FEWEST_ROWS, MOST_ROWS))]
    sample = frame[rows]

    def point(value: pl.Series) -> Point:
        X = encoder.from_frame(sample.with_columns(value.new_from_index(0, len(rows)))).X
        mean = np.average(predictor.predict(X)["probabilities"], 0, weight[rows])
        return Point(value=spelled(value.item()), probabilities=mean.tolist())

    grids = (grid_of(one, frame[one.name]) for one in features)
    return [
        Dependence(feature=grid.name, points=[point(grid[i : i + 1]) for i in range(len(grid))])
        for grid in islice((grid for grid in grids if len(grid) > 1), MAIN_FEATURES)
    ]
