"""Whether probabilities go with the true classes at all, and as closely as they claim to."""

import numpy as np

from ordsel.evaluation.held_out import HeldOut

STANDARD_ERRORS = 3
# Answers that bear out less than this share of their confidence have not foreseen the labels.
BORNE_OUT = 0.2


def has_skill(answers: HeldOut, correlation: float = 0) -> bool:
    claimed, found, error = _covariance(answers)
    counts = np.bincount(answers.y, answers.weight)
    variance = 1 - ((counts / counts.sum()) ** 2).sum()
    return bool(found > max(STANDARD_ERRORS * error, correlation * np.sqrt(claimed * variance)))


def is_contradicted(answers: HeldOut) -> bool:
    claimed, found, error = _covariance(answers)
    margin = STANDARD_ERRORS * error
    return found < min(claimed - margin, max(BORNE_OUT * claimed, margin))


def _covariance(answers: HeldOut) -> tuple[float, float, float]:
    """Of probabilities and true classes: as the probabilities claim, as found, and its error.

    Unlike a score of labels, it shows skill even where one class is always the likeliest.
    """
    weight = np.ones(len(answers.y)) if answers.weight is None else answers.weight
    weight = weight / weight.sum()
    said = answers.probabilities - weight @ answers.probabilities
    shares = np.bincount(answers.y, weight, said.shape[1])
    products = said[np.arange(len(said)), answers.y] - said @ shares
    found = weight @ products
    units = answers.rows if answers.groups is None else answers.groups
    error = np.linalg.norm(np.bincount(units, weight * (products - found)))
    return float(weight @ (said**2).sum(axis=1)), float(found), float(error)
