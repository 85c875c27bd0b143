"""Reasons against shap's permutation explainer around the same learners, at equal error.

Both sides compare with the same typical rows. Times are CPU time, and errors are the root of the
mean squared error as a share of the contributions' own.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import shap
from threadpoolctl import threadpool_limits

from benchmarks.data import graded
from benchmarks.timing import duration, report
from ordsel import FrankAndHallMonotoneClassifier
from ordsel.core.training import Outline
from ordsel.frozen.opaque import ask
from ordsel.learners.catalogue import SINGLE_LEARNERS, default_cut_learner
from ordsel.reasons import coalitions

TRAINING_ROWS, CLASSES = 1000, 4
# How many rows are explained, by the number of features.
ROWS = {10: 2, 30: 12}
LEARNERS = "logistic_regression", "random_forest", "gradient_boosting"
# The explainer's default. No number of samples is exact, so there it gets to within this error.
PILOT, NEARLY_EXACT = 500, 0.01
# The truth, where it cannot be exact, is from this many times our own samples.
TRUTH = 20


def main() -> None:
    specs = [spec for spec in (learner() for learner in SINGLE_LEARNERS) if spec.kind in LEARNERS]
    for features, rows in ROWS.items():
        X, y = graded(TRAINING_ROWS + rows, features, CLASSES)
        outline = Outline(tuple(np.bincount(y[:TRAINING_ROWS]).tolist()), features)
        for spec in [*specs, default_cut_learner()]:
            model = FrankAndHallMonotoneClassifier(spec.resolve(outline).build(0))
            with threadpool_limits(1):
                model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
                compare(f"One row, {spec.kind}, {features} features", model, X[-rows:])


def compare(work: str, model: Any, X: np.ndarray) -> None:
    coalitions.coalitions.cache_clear()
    with patch.object(coalitions, "SAMPLED", TRUTH * coalitions.SAMPLED):
        truth = contributions(model, X)
    coalitions.coalitions.cache_clear()

    def measured(explain: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
        started = time.process_time()
        found = explain(X)
        seconds = (time.process_time() - started) / len(X)
        return seconds, float(np.linalg.norm(found - truth) / np.linalg.norm(truth))

    explainer = shap.PermutationExplainer(partial(position, model), model.typical_rows_, seed=0)

    def peer(samples: int, rows: np.ndarray) -> np.ndarray:
        return explainer(rows, max_evals=samples, silent=True).values

    own, error = min(measured(partial(contributions, model)) for _ in range(3))
    # Error falls with the root of the samples. The first run also compiles the explainer.
    aim, (_, at_first) = error or NEARLY_EXACT, measured(partial(peer, PILOT))
    samples = max(int(PILOT * (at_first / aim) ** 2), PILOT)
    other, reached = measured(partial(peer, samples))
    note = f"errors {error:.1%} and {aim:.1%}, scaled from {duration(other)} for {reached:.1%}"
    report(work, own, "shap", other * (reached / aim) ** 2, note)


def contributions(model: Any, X: np.ndarray) -> np.ndarray:
    return np.column_stack([*model.reasons(X).contributions.values()])


def position(model: Any, X: np.ndarray) -> np.ndarray:
    """The expected class position, from scikit-learn's own probabilities for the cuts."""
    cuts = np.stack([ask(learner, X) for learner in model.estimators_], axis=1)
    scores = model.model_.combine(cuts)
    return scores @ np.arange(CLASSES) / scores.sum(axis=1)
