"""What a method says about rows that it was not fitted on."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Indices, Matrix, Vector
from models.decision import Decision, decide
from models.folds import stratified_folds, stratified_share
from models.metrics import measure
from models.parallel import spread
from models.training import Refusal, Training, weights_of

if TYPE_CHECKING:
    from models.methods.base import Method

FOLDS = 5
# More held-out rows than this add little certainty, so a large table is split only once.
HELD_OUT_ROWS = 20_000


@dataclass(frozen=True)
class HeldOut:
    """`rows` are positions in the training data; the other arrays follow them."""

    rows: Indices
    y: Indices
    weight: Vector | None
    probabilities: Matrix
    labels: Indices

    def metrics(self, ordered: bool) -> dict[str, float]:
        return measure(self.y, self.probabilities, self.labels, ordered, self.weight)


def cross_validate(method: "Method", training: Training, decision: Decision = "mode") -> HeldOut:
    """A resolved method's answers on five stratified folds.

    A class's only row is never held out, so that every fold learns the same classes.
    """
    rows = training.weighty_rows()
    lone = np.bincount(training.y[rows])[training.y[rows]] == 1
    kept, rows = rows[lone], rows[~lone]
    if not len(rows):
        raise Refusal("Cross-validation needs a class with two or more rows. Add rows.")
    y = training.y[rows]
    if len(rows) > FOLDS * HELD_OUT_ROWS:
        folds = [stratified_share(y, HELD_OUT_ROWS / len(rows), training.seed)]
    else:
        folds = stratified_folds(y, FOLDS, training.seed)
    tasks = [
        partial(_answer, method, training, np.union1d(rows[train], kept), rows[test])
        for train, test in folds
    ]
    tested = rows[np.concatenate([test for _, test in folds])]
    probabilities = np.concatenate(spread(tasks))
    weight = weights_of(training.weight, tested)
    labels = decide(probabilities, decision)
    return HeldOut(tested, training.y[tested], weight, probabilities, labels)


def _answer(method: "Method", training: Training, train: Indices, test: Indices) -> Matrix:
    fold = training.subset(train)
    try:
        method = method.resolve(fold.outline())
    except Refusal as refusal:
        raise Refusal(f"A cross-validation fold has too few rows. {refusal}") from refusal
    return method.fit(fold).predict(training.X[test])["probabilities"]
