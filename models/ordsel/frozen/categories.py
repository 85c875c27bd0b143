"""Encoders of categories: scikit-learn's, and the codes that boosters give them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from ordsel.core.arrays import Array, Cube, Indices, Matrix, Vector, within
from ordsel.core.cells import is_missing
from ordsel.frozen.block import Block, Columnwise, Shape
from ordsel.frozen.inputs import Inputs, Step

# NaN in a stored array, which must be finite.
MISSING = np.finfo(float).max


class Coding(NamedTuple):
    """The number for each of a column's `levels`, and for any other."""

    levels: Sequence[Any]
    values: Any
    unseen: float


class Codes(Columnwise):
    """Looks up the given `columns`, and leaves the others alone.

    The i-th of them has the `keys` whose `owners` are i, in rising order.
    """

    form = "codes"

    n_features: int
    columns: Indices
    owners: Indices
    keys: Vector
    values: Vector
    unseen: Vector

    @classmethod
    def of(cls, codings: Mapping[int, Coding], inputs: Inputs) -> Self:
        inputs.require_raw()
        keys = [inputs.keys(column, coding.levels) for column, coding in codings.items()]
        owners = np.repeat(np.arange(len(keys)), [*map(len, keys)])
        stored = np.nan_to_num(np.concatenate(keys), nan=MISSING)
        values = np.concatenate([coding.values for coding in codings.values()], dtype=float)
        order = np.lexsort((stored, owners))
        return cls(
            n_features=len(inputs),
            columns=np.array([*codings]),
            owners=owners[order],
            keys=stored[order],
            values=np.nan_to_num(values[order], nan=MISSING),
            unseen=np.nan_to_num([float(one.unseen) for one in codings.values()], nan=MISSING),
        )

    def is_sound(self) -> bool:
        return (
            within(self.columns, self.n_features)
            and len(self.unseen) == len(self.columns)
            and len(self.owners) == len(self.keys) == len(self.values) > 0
        )

    def __len__(self) -> int:
        return self.n_features

    @cached_property
    def cost(self) -> float:
        return self.n_features * 1e-9 + len(self.columns) * 1e-7

    @cached_property
    def _pairs(self) -> Array:
        """Complex numbers sort by their real part first, so one search serves all columns."""
        return self.owners + 1j * self.keys

    def transform(self, X: Matrix) -> Matrix:
        cells = np.nan_to_num(X[:, self.columns], nan=MISSING)
        pairs = np.arange(len(self.columns)) + 1j * cells
        at = self._pairs.searchsorted(pairs).clip(max=len(self.keys) - 1)
        found = np.where(self._pairs[at] == pairs, self.values[at], self.unseen)
        X = X.copy()
        X[:, self.columns] = np.where(found == MISSING, np.nan, found)
        return X


class OneHot(Block):
    """Each feature names a column that is 1, or none."""

    form = "one_hot"

    n_features: int = Field(ge=1)
    width: int = Field(ge=0)

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.n_features, 1, self.width)

    @cached_property
    def cost(self) -> float:
        return self.n_features * 2e-8 + self.width * 1e-9

    def __call__(self, X: Matrix) -> Cube:
        out = np.zeros((len(X), 1, self.width))
        named = (X >= 0) & (self.width > X)
        out[named.nonzero()[0], 0, X[named].astype(np.int64)] = 1
        return out


def from_one_hot(encoder: Any, inputs: Inputs) -> Step:
    """A level that the encoder would refuse has no column, as if it ignored such levels."""
    codings, width = {}, 0
    for j, levels in enumerate(encoder.categories_):
        groups, rare = _groups(encoder, j, levels)
        kept = np.ones(groups.max() + 1, bool)
        if encoder.drop_idx_ is not None and encoder.drop_idx_[j] is not None:
            kept[groups[encoder.drop_idx_[j]]] = False
        places = np.where(kept, width + kept.cumsum() - 1, -1)
        as_rare = rare and encoder.handle_unknown in ("infrequent_if_exist", "warn")
        codings[j] = Coding(levels, places[groups], places[-1] if as_rare else -1)
        width += int(kept.sum())
    placed = inputs.through(Codes.of(codings, inputs))
    one_hot = OneHot(n_features=len(inputs), width=width)
    given = {"sparse": encoder.sparse_output, "dtypes": [encoder.dtype] * width}
    return placed.then(placed.outputs.through(one_hot, **given))


def from_ordinal(encoder: Any, inputs: Inputs) -> Step:
    codes = Codes.of(dict(enumerate(ordinal_codings(encoder))), inputs)
    return inputs.through(codes, dtypes=[encoder.dtype] * len(inputs))


def ordinal_codings(encoder: Any) -> list[Coding]:
    """A level that the encoder would refuse is missing."""
    codings = []
    for j, levels in enumerate(encoder.categories_):
        blank = [encoder.encoded_missing_value] * (
            levels[-1] is not None and is_missing(levels[-1])
        )
        groups, _ = _groups(encoder, j, levels[: len(levels) - len(blank)])
        unseen = np.nan if encoder.handle_unknown == "error" else encoder.unknown_value
        codings.append(Coding(levels, np.append(groups, blank), unseen))
    return codings


def from_target_encoder(encoder: Any, inputs: Inputs) -> Step:
    """With more than two classes, each feature gives a column for each."""
    means = np.atleast_1d(encoder.target_mean_)
    copies = inputs.picking(np.arange(len(inputs)).repeat(len(means)))
    codings = {
        j: Coding(encoder.categories_[j // len(means)], values, means[j % len(means)])
        for j, values in enumerate(encoder.encodings_)
    }
    codes = Codes.of(codings, copies.outputs)
    return copies.then(copies.outputs.through(codes, dtypes=[float] * len(codes)))


def recoded(codings: Mapping[int, Coding], inputs: Inputs) -> Step:
    """For a learner that takes some columns as categories, and the others as numbers."""
    if not codings:
        return inputs.picking(np.arange(len(inputs)))
    codes = Codes.of(codings, inputs)
    sources = [None if j in codings else source for j, source in enumerate(inputs.sources)]
    return Step(codes, replace(inputs, sources=sources))


def by_position(levels: Sequence[Any]) -> Coding:
    """As pandas numbers its categories. Anything else is missing."""
    return Coding(levels, np.arange(len(levels)), np.nan)


def _groups(encoder: Any, feature: int, levels: Array) -> tuple[Indices, bool]:
    """Each level's number, the infrequent ones sharing the last, and whether there are any."""
    infrequent = getattr(encoder, "infrequent_categories_", None)
    own = () if infrequent is None or infrequent[feature] is None else infrequent[feature]
    # By their spelling, since NaN equals nothing.
    spelled = set(map(repr, own))
    rare = np.array([repr(level) in spelled for level in levels], bool)
    return np.where(rare, np.count_nonzero(~rare), np.cumsum(~rare) - 1), bool(spelled)
