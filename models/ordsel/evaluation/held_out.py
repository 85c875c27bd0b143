"""What a method says about rows that it was not fitted on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ordsel.core.arrays import Indices, Matrix, Vector, arrays_at
from ordsel.core.decision import Costs, Decision, decide
from ordsel.core.errors import Refusal
from ordsel.core.metrics import HIGHER_IS_BETTER, Metric, Scorer, metrics_for, scorer
from ordsel.core.parallel import spread, stage
from ordsel.core.splits import FOLDS, HELD_OUT_ROWS, Split, Splitter, tested
from ordsel.core.training import Training
from ordsel.methods.base import Method


@dataclass(frozen=True)
class HeldOut:
    """`rows` are positions in the training data; the other arrays follow them."""

    rows: Indices
    y: Indices
    weight: Vector | None
    probabilities: Matrix
    labels: Indices
    ordered: bool = False
    groups: Indices | None = None
    costs: list[list[float]] | None = None
    # If subjects were noticed, these answers are for new ones. Those for known ones come here.
    known: HeldOut | None = None
    # A search chooses anew for each fold. Sets and calibration must suit its final choice alone.
    final: HeldOut | None = None

    @classmethod
    def of(
        cls, data: Splitter, rows: Indices, probabilities: Matrix, decision: Decision, ordered: bool
    ) -> Self:
        own, labels = data.subset(rows), decide(probabilities, decision)
        costs = decision.costs if isinstance(decision, Costs) else None
        return cls(rows, own.y, own.weight, probabilities, labels, ordered, own.groups, costs)

    def subset(self, positions: Indices) -> Self:
        return replace(self, **arrays_at(self, positions))

    def answered(self, probabilities: Matrix, decision: Decision) -> Self:
        """The same rows with other answers."""
        return replace(self, probabilities=probabilities, labels=decide(probabilities, decision))

    def scorer(self, metric: Metric) -> Scorer:
        return scorer(metric, self.y, self.probabilities, self.labels, self.ordered, self.costs)

    def score(self, metric: Metric) -> float:
        return float(self.scorer(metric)(self.weight))

    def loss(self, metric: Metric) -> float:
        """The score, negated if higher is better."""
        return self.score(metric) * (-1 if metric in HIGHER_IS_BETTER else 1)

    def metrics(self) -> dict[Metric, float]:
        return {name: self.score(name) for name in metrics_for(self.ordered, bool(self.costs))}

    def majority(self) -> Self:
        """The commonest class for every row, with the classes' shares as probabilities."""
        counts = np.bincount(self.y, self.weight, self.probabilities.shape[1])
        return self.answered(np.tile(counts / counts.sum(), (len(self.y), 1)), "mode")


def cross_validate(
    method: Method, training: Training, decision: Decision = "mode", ordered: bool = False
) -> HeldOut:
    """A resolved method's answers on five stratified folds."""
    new, known = training.splitter, training.splitter.for_known_subjects
    if known is None:
        return _cross_validate(method, training, new, decision, ordered)
    with stage(0, 0.5):
        answers = _cross_validate(method, training, new, decision, ordered)
    with stage(0.5, 1):
        return replace(answers, known=_cross_validate(method, training, known, decision, ordered))


def _cross_validate(
    method: Method, training: Training, splitter: Splitter, decision: Decision, ordered: bool
) -> HeldOut:
    folds = validation_folds(splitter)
    answers = spread([partial(answer_fold, method, training, *fold) for fold in folds])
    return HeldOut.of(training.splitter, tested(folds), np.concatenate(answers), decision, ordered)


def validation_folds(splitter: Splitter) -> list[Split]:
    """A class's only row is never held out, so that every fold learns the same classes."""
    if not (folds := splitter.folds(FOLDS, HELD_OUT_ROWS, test_lone=False)):
        raise Refusal("Cross-validation needs a class with two or more rows. Add rows.")
    return folds


def answer_fold(method: Method, training: Training, train: Indices, test: Indices) -> Matrix:
    training = training.for_split(Split(train, test))
    fold = training.subset(train)
    if (fold.y == fold.y[0]).all():  # the other classes lie in the tested groups or period
        return np.eye(fold.n_classes)[fold.y[:1]].repeat(len(test), axis=0)
    try:
        method = method.resolve(fold.outline())
    except Refusal as refusal:
        raise Refusal(f"A cross-validation fold has too few rows. {refusal}") from refusal
    return method.fit(fold).predict(training.X[test])["probabilities"]
