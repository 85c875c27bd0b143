"""What lies between a request's rows and an estimator that was fitted in Python."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from ordsel.core.arrays import Cube, Indices, Matrix, within
from ordsel.features import Encoder
from ordsel.features.category import Category
from ordsel.features.quantity import Quantity
from ordsel.frozen.block import Block, Columns, Shape
from ordsel.frozen.categories import Coding, recoded
from ordsel.frozen.inputs import Inputs, Unfrozen, chained
from ordsel.frozen.predictor import Answer, Predictor
from ordsel.kernels.encoding import BLANK, LARGEST, UNKNOWN


class Prepared(Predictor):
    """A predictor that reads what `steps` make of the rows."""

    form = "prepared"

    steps: Block
    predictor: Predictor

    @classmethod
    def of(cls, steps: Block, predictor: Predictor) -> Predictor:
        if isinstance(steps, Columns) and steps.keeps_all:
            return predictor
        if isinstance(predictor, Prepared):
            steps, predictor = chained([steps, predictor.steps]), predictor.predictor
        sizes = {"n_features": steps.shape.features, "n_classes": predictor.n_classes}
        return cls(steps=steps, predictor=predictor, **sizes)

    def is_sound(self) -> bool:
        fits = self.steps.shape == (self.n_features, 1, self.predictor.n_features)
        return fits and self.n_classes == self.predictor.n_classes

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.predictor.outputs

    def answer(self, X: Matrix, outputs: Collection[str]) -> Answer:
        return self.predictor.answer(np.ascontiguousarray(self.steps(X)[:, 0]), outputs)

    def describe(self) -> dict[str, Any]:
        """Coefficients would be those of the steps' columns, which have no names."""
        described = self.predictor.describe()
        return {name: described[name] for name in ("cuts", "tree") if name in described}


class Cells(Block):
    """Takes an encoder's matrix back to one number for each feature, or NaN where it is missing.

    A number is the column at its start. A category is the position of the 1 among its `levels`
    columns, or -1. The column among `blanks` that says that a feature is missing may be -1: none.
    """

    form = "cells"

    n_features: int
    starts: Indices
    levels: Indices
    blanks: Indices

    def is_sound(self) -> bool:
        return (
            len(self.starts) == len(self.levels) == len(self.blanks)
            and within(self.starts, self.n_features)
            and within(self.levels, self.n_features + 1)
            and within(self.blanks, self.n_features, -1)
        )

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.n_features, 1, len(self.starts))

    @cached_property
    def cost(self) -> float:
        return self.n_features * 3e-9

    def __call__(self, X: Matrix) -> Cube:
        cells = X.take(self.starts, axis=1)
        for j in np.flatnonzero(self.levels):
            own = X[:, self.starts[j] : self.starts[j] + self.levels[j]]
            cells[:, j] = np.where(own.any(axis=1), own.argmax(axis=1), -1)
        cells[(X[:, self.blanks] > 0.5) & (self.blanks >= 0)] = np.nan
        return cells[:, None]


class Encoding(Block):
    """One of Ordsel's own encoders, whose categories are numbers."""

    form = "encoding"

    encoder: Encoder

    @cached_property
    def shape(self) -> Shape:
        return Shape(len(self.encoder.columns), 1, self.encoder.width)

    @cached_property
    def cost(self) -> float:
        return len(self.encoder.columns) * 1e-7 + self.encoder.width * 2e-9

    def __call__(self, X: Matrix) -> Cube:
        return self.encoder.from_matrix(X.clip(-LARGEST, LARGEST)).X[:, None]


def from_encoder(encoder: Encoder, inputs: Inputs) -> Block:
    """Each level of text is renamed as its position."""
    columns, codings = list(encoder.columns), {}
    for j, (column, source) in enumerate(zip(encoder.columns, inputs.sources, strict=True)):
        if isinstance(column, Quantity):
            inputs.take(np.array([j])).require_numbers()
        elif not isinstance(column, Category):
            raise Unfrozen(f"it reads {column.name!r} as free text. Export it without the pipeline")
        elif source and source.type in (None, "category"):
            source.type = "category"
            # Also the spellings that other readers know, and that this one takes for its own.
            levels = [
                one for one in dict.fromkeys([*column.levels, *source.codes]) if one is not None
            ]
            found = [column.code(level) for level in levels]
            codes = [np.nan if code in (None, BLANK) else code for code in found]
            blanks = [None] * source.blank_is_none + [np.nan]
            codings[j] = Coding([*levels, *blanks], codes + [np.nan] * len(blanks), UNKNOWN)
            names = [None if level is None else str(i) for i, level in enumerate(column.levels)]
            columns[j] = column.but(levels=names, type="category")
    encoding = Encoding(encoder=Encoder(columns=columns, missing=[]))
    return chained([recoded(codings, inputs).block, encoding])
