"""Warns of monotone constraints that the rows speak against, or that the decision undoes."""

from collections.abc import Iterator

import numpy as np

from ordsel.core.arrays import sample_of
from ordsel.core.decision import Decision, follows_order
from ordsel.core.training import Training
from ordsel.features import Encoder
from ordsel.tables.spelling import listing

MOST_ROWS, MOST_FREE_COLUMNS = 5000, 200
# Against a constraint, a partial correlation must be this large, and this many standard errors.
CORRELATION, STANDARD_ERRORS = 0.1, 4
# Keeps the correlations invertible when columns repeat each other.
RIDGE = 0.01


def constraint_warnings(encoder: Encoder, training: Training, decision: Decision) -> Iterator[str]:
    if names := contradicted(encoder, training):
        yield (
            f"The rows go against the constraints on {listing(names)}, so the model can make "
            "little use of them. Check the signs in `monotone`: 1 is toward the last class."
        )
    if training.monotone and not follows_order(decision, training.n_classes):
        yield (
            "The `monotone` constraints hold for the cumulative probabilities, but this decision "
            'may still move a label the other way. "decision": "median" never does.'
        )


def contradicted(encoder: Encoder, training: Training) -> list[str]:
    """The features that plainly go the other way with the class, given the other columns."""
    if not training.monotone:
        return []
    directions, rows = np.array(training.monotone), sample_of(training.splitter.rows, MOST_ROWS)
    spans = dict(zip(encoder.features, encoder.spans, strict=True))
    # A feature's first rising column is its value, or the position of its level.
    own = [spans[name].start + directions[spans[name]].nonzero()[0][0] for name in encoder.monotone]
    free = np.flatnonzero(directions == 0)[:MOST_FREE_COLUMNS]
    table = np.column_stack([training.y[rows], training.X[np.ix_(rows, [*own, *free])]])
    table = (table - table.mean(axis=0)) / np.where(table.std(axis=0), table.std(axis=0), 1)
    precision = np.linalg.inv(table.T @ table / len(rows) + RIDGE * np.eye(table.shape[1]))
    partial = -precision[0] / np.sqrt(precision[0, 0] * precision.diagonal())
    error = max(len(rows) - table.shape[1], 1) ** -0.5
    against = -directions[own] * partial[1 : len(own) + 1]
    plain = against > max(CORRELATION, STANDARD_ERRORS * error)
    return [name for name, found in zip(encoder.monotone, plain, strict=True) if found]
