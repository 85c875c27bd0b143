"""How good predictions are. Classes are positions, so a class with no rows keeps its step."""

import numpy as np

from models.arrays import Indices, Matrix, Vector

CALIBRATION_BINS = 10


def confusion(y: Indices, labels: Indices, n_classes: int, weight: Vector | None = None) -> Matrix:
    """Rows (or their weight) by true, then predicted class."""
    return np.bincount(y * n_classes + labels, weight, n_classes**2).reshape(n_classes, -1)


def reliability(y: Indices, probabilities: Matrix, weight: Vector | None = None) -> Matrix:
    """For each tenth of top probability: its weight, summed confidence and summed hits."""
    weight = np.ones(len(y)) if weight is None else weight
    confidence, hit = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)
    return np.array([np.bincount(bins, weight * x, CALIBRATION_BINS) for x in (1, confidence, hit)])


def measure(
    y: Indices, probabilities: Matrix, labels: Indices, ordered: bool, weight: Vector | None = None
) -> dict[str, float]:
    """Averages over classes count those that occur; for F1, also those that are predicted."""
    classes = probabilities.shape[1]
    counts = confusion(y, labels, classes, weight)
    shares = counts / counts.sum()
    true, predicted, hits = shares.sum(axis=1), shares.sum(axis=0), shares.diagonal()
    seen, used = true > 0, true + predicted > 0
    total, confidence, right = reliability(y, probabilities, weight)
    own = probabilities[np.arange(len(y)), y]
    metrics = {
        "accuracy": counts.trace() / counts.sum(),
        "balanced_accuracy": (hits[seen] / true[seen]).mean(),
        "macro_f1": (2 * hits[used] / (true + predicted)[used]).mean(),
        "log_loss": np.average(-np.log(own.clip(1e-15)), weights=weight),
        "calibration_error": np.abs(confidence - right).sum() / total.sum(),
    }
    if ordered:
        steps = np.abs(np.subtract.outer(np.arange(classes), np.arange(classes)))
        class_mae = (shares * steps).sum(axis=1)[seen] / true[seen]
        by_chance = true @ steps**2 @ predicted
        gaps = probabilities.cumsum(axis=1) - (y[:, None] <= np.arange(classes))
        metrics |= {
            "mae": (counts * steps).sum() / counts.sum(),
            "macro_mae": class_mae.mean(),
            "worst_class_mae": class_mae.max(),
            "off_by_one_accuracy": counts[steps <= 1].sum() / counts.sum(),
            "quadratic_kappa": 1 - (shares * steps**2).sum() / by_chance if by_chance else 0,
            "ranked_probability_score": np.average((gaps**2).sum(axis=1), weights=weight)
            / max(classes - 1, 1),
        }
    return {name: float(value) for name, value in metrics.items()}
