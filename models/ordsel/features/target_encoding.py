"""Target encoding: the columns that are learnt from the classes, and never from a row's own.

A model that saw each row through effects that its own class went into would trust them too much.
So each training row is encoded by effects from other rows, and new rows by those from all.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np
import polars as pl

from ordsel.core.arrays import Indices, Matrix, Vector, sample_of
from ordsel.core.errors import Refusal
from ordsel.core.parallel import in_turn, stage
from ordsel.core.splits import Split, Splitter, tested
from ordsel.core.training import Training
from ordsel.features.encoder import Encoder
from ordsel.features.residuals import OtherColumns
from ordsel.features.scores import class_scores
from ordsel.features.target import Target
from ordsel.features.text import Text
from ordsel.features.words import telling_words
from ordsel.kernels.encoding import UNKNOWN

# So many rows are encoded as if their levels were new, so that the model can answer for such rows.
# With times, there are such rows anyway.
NEW_SHARE = 0.1
# With times, the untested half of the rows is split again this often. The rest know nothing.
HALVINGS = 4
# Rows that were learnt from may have scores up to this many times as spread as the others'.
OVERSHOOT = 2
# Scores that vary less than this share of the classes' own are not scaled up to a whole column.
FAINT = 0.2
# A score is set to zero unless the held-out rows bear it out by this many standard errors.
STANDARD_ERRORS = 2
SAMPLE_ROWS = 2000
# Of the progress bar.
READING = 0.1


class EffectLearner(Protocol):
    """Of one column's `effects`, whose columns are scores and then some `flags`."""

    folds: ClassVar[int]
    flags: ClassVar[int]

    def fit(self, targets: Matrix, weight: Vector) -> Matrix: ...

    def scores(self, rows: Indices, effects: Matrix) -> Matrix: ...


def encode_training(
    encoder: Encoder, frame: pl.DataFrame, splitter: Splitter, target: Target
) -> tuple[Encoder, Training]:
    """The encoder with its effects learnt from these rows, and the rows for a method to fit."""
    if splitter.weight is not None:
        # Or the weights' unit would set the strength of every penalty.
        splitter = replace(splitter, weight=splitter.weight / splitter.weight[splitter.rows].mean())
    texts = [column.name for column in encoder.columns if isinstance(column, Text)]
    cells = encoder.features_in(frame)
    # Texts take long to score, and their scores are about to be replaced.
    X = encoder.from_frame(frame.with_columns(cells[name].clear(len(frame)) for name in texts)).X
    training = Training(
        X, n_classes=len(target.classes), monotone=encoder.directions, **vars(splitter)
    )
    learnt, places, scores = [], list[int](), []
    for column, span in zip(encoder.columns, encoder.spans, strict=True):
        if column.effects is not None:
            learnt.append(column)
            places += range(span.stop - column.effects.shape[1], span.stop)
            scores.append(column.effects.shape[1] // (1 if isinstance(column, Text) else 2))
    if not learnt:
        return encoder, training
    other_columns = OtherColumns(X, np.setdiff1d(np.arange(X.shape[1]), places))
    with stage(0, READING):
        learners: list[EffectLearner] = in_turn(
            lambda one: one.learner(cells[one.name], other_columns), learnt
        )
    encoding = TargetEncoding(learners, np.array(places), training.n_classes, scores)
    with stage(READING, 1):
        effects, X[:, places] = encoding.learn(splitter, np.empty(0, np.int64))
    columns = {column.name: column for column in encoder.columns}
    for column, own in zip(learnt, effects, strict=True):
        columns[column.name] = column = column.but(effects=own)
        if isinstance(column, Text):
            targets = encoding.targets(splitter, column.score_count)
            words = telling_words(column, cells[column.name], splitter, targets, target.ordered)
            columns[column.name] = column.but(words=words)
    return encoder.but(columns=[*columns.values()]), replace(training, learnt=encoding)


@dataclass(frozen=True)
class TargetEncoding:
    """`columns` are those of the matrix that the `learners` fill. Each has so many `scores`."""

    learners: list[EffectLearner]
    columns: Indices
    classes: int
    scores: list[int]

    def learn(self, splitter: Splitter, others: Indices) -> tuple[list[Matrix], Matrix]:
        """Each learner's effects, and the columns for the splitter's rows and the `others`."""
        splitter = splitter.for_known_subjects or splitter
        splits = {count: _splits(splitter, count) for count in {one.folds for one in self.learners}}

        def each(i: int) -> tuple[Matrix, Matrix]:
            learner, targets = self.learners[i], self.targets(splitter, self.scores[i])[splitter.y]
            return _learn_column(learner, targets, splitter, splits[learner.folds], others)

        effects, values = zip(*in_turn(each, range(len(self.learners))), strict=True)
        return [*effects], np.hstack(values)

    def relearn(self, splitter: Splitter, split: Split) -> Matrix:
        return self.learn(_within(splitter, split.train), split.test)[1]

    def targets(self, splitter: Splitter, count: int) -> Matrix:
        counts = np.bincount(splitter.y, splitter.weight, self.classes)
        return class_scores(counts / counts.sum(), count)


def _learn_column(
    learner: EffectLearner,
    targets: Matrix,
    splitter: Splitter,
    splits: list[Split],
    others: Indices,
) -> tuple[Matrix, Matrix]:
    rows = splitter.rows

    def answer(split: Split) -> tuple[Matrix, Matrix]:
        weight = _within(splitter, split.train).weight
        assert weight is not None
        with stage(0, 0.5):
            effects = learner.fit(targets - weight @ targets / (weight.sum() or 1), weight)
        with stage(0.5, 1):
            return effects, learner.scores(split.test, effects)

    # The last learns from all rows, and shows on some how far their own scores reach.
    shown = np.append(sample_of(rows, SAMPLE_ROWS), others)
    *folds, (effects, final) = in_turn(answer, [*splits, Split(rows, shown)])
    values = np.zeros((len(targets), effects.shape[1]))
    for split, (_, scores) in zip(splits, folds, strict=True):
        values[split.test] = scores
    if learner.flags and splitter.time is None:
        values[_as_if_new(splitter)] = effects[UNKNOWN]
    own, values[others] = np.split(final, [len(shown) - len(others)])
    scored = slice(values.shape[1] - learner.flags)
    weight = np.ones(len(rows)) if splitter.weight is None else splitter.weight[rows]
    factors = _factors(values[rows, scored], own[:, scored], targets[rows], weight)
    factors = np.append(factors, [factors.any()] * learner.flags)
    return effects * factors, values * factors


def _factors(held_out: Matrix, own: Matrix, targets: Matrix, weight: Vector) -> Vector:
    """With these, the scores that go with their targets weigh as one scaled number together.

    The others get 0, since they would only blur distances and splits.
    """
    products = weight[:, None] * held_out * np.tile(targets, own.shape[1] // targets.shape[1])
    telling = products.sum(axis=0) > STANDARD_ERRORS * np.linalg.norm(products, axis=0)
    honest, seen = (np.sqrt(scores.var(axis=0) @ telling) for scores in (held_out, own))
    return np.asarray(telling / max(honest, seen / OVERSHOOT, FAINT))


def _splits(splitter: Splitter, count: int) -> list[Split]:
    """They test every row, and where they test one twice the later counts."""
    splits: list[Split] = []
    # One group or one moment is left with nothing to learn from.
    with suppress(Refusal):
        splits += splitter.folds(count)
        for _ in range(HALVINGS if splitter.time is not None else 0):
            splits += _within(splitter, np.setdiff1d(splitter.rows, tested(splits))).folds(2)
    rest = np.setdiff1d(splitter.rows, tested(splits)) if splits else splitter.rows
    return [split for split in (*splits, Split(rest[:0], rest)) if len(split.test)]


def _as_if_new(splitter: Splitter) -> Indices:
    return replace(splitter, groups=None).share(NEW_SHARE).test


def _within(splitter: Splitter, rows: Indices) -> Splitter:
    """The splitter in which no other rows have weight."""
    weight = np.zeros(len(splitter.y))
    weight[rows] = 1 if splitter.weight is None else splitter.weight[rows]
    return replace(splitter, weight=weight)
