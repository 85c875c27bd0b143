"""The losses of linear threshold models, and the solver for their coefficients and thresholds.

A loss takes the thresholds, the rows' scores, their class ranks and their weights. It returns the
weighted sum of the loss, and its gradients by the thresholds and by the scores.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from scipy.special import log_ndtr
from sklearn.exceptions import ConvergenceWarning

from ordsel.core.arrays import Array, Indices, Matrix, Vector

Gradients = tuple[float, Vector, Vector]
Loss = Callable[[Vector, Vector, Indices, Vector], Gradients]

# Stands for the infinite thresholds beyond the outer classes, and keeps every product finite.
FAR = 1e100


def all_threshold(thresholds: Vector, scores: Vector, ranks: Indices, weight: Vector) -> Gradients:
    """The logistic loss of every threshold (Rennie and Srebro, 2005)."""
    total, by_threshold, by_score = 0.0, np.empty_like(thresholds), np.zeros_like(scores)
    for cut, threshold in enumerate(thresholds):
        side = (ranks > cut) * 2.0 - 1
        loss, slope = _softplus(side * (threshold - scores))
        slope *= side * weight
        total += loss @ weight
        by_threshold[cut] = slope.sum()
        by_score -= slope
    return total, by_threshold, by_score


def immediate_threshold(
    thresholds: Vector, scores: Vector, ranks: Indices, weight: Vector
) -> Gradients:
    """The logistic loss of the two thresholds around a row's class (Rennie and Srebro, 2005)."""
    lower, upper = _bounds(thresholds, scores, ranks)
    (below, by_lower), (above, by_upper) = _softplus(lower), _softplus(-upper)
    return _gathered(below + above, by_lower, -by_upper, ranks, weight)


def logit(thresholds: Vector, scores: Vector, ranks: Indices, weight: Vector) -> Gradients:
    """-log(F(upper) - F(lower)) for the logistic F.

    That factors into the immediate-threshold loss and -log(1 - exp(lower - upper)).
    """
    total, by_threshold, by_score = immediate_threshold(thresholds, scores, ranks, weight)
    inner, gaps = np.bincount(ranks, weight)[1:-1], np.diff(thresholds)
    open_ = -np.expm1(-gaps)
    push = inner * np.exp(-gaps) / open_
    by_threshold[:-1] += push
    by_threshold[1:] -= push
    return total - float(inner @ np.log(open_)), by_threshold, by_score


def probit(thresholds: Vector, scores: Vector, ranks: Indices, weight: Vector) -> Gradients:
    """-log(F(upper) - F(lower)) for the normal F."""
    lower, upper = _bounds(thresholds, scores, ranks)
    # By symmetry the interval moves to the left tail, where F does not round to 1.
    near, far = log_ndtr(np.minimum(upper, -lower)), log_ndtr(np.minimum(lower, -upper))
    log_mass = near + np.log(np.maximum(-np.expm1(far - near), 1e-300))
    by_lower, by_upper = (
        np.exp(np.minimum(-(bound**2 + np.log(2 * np.pi)) / 2 - log_mass, 100))
        for bound in (lower, upper)
    )
    return _gathered(-log_mass, by_lower, -by_upper, ranks, weight)


LIKELIHOODS: dict[str, Loss] = {"logit": logit, "probit": probit}


def _softplus(z: Array) -> tuple[Array, Array]:
    """log(1 + exp(z)) and its slope. Cut off at 1e-26, since underflow is slow."""
    small = np.exp(-np.minimum(np.abs(z), 60))
    return np.maximum(z, 0) + np.log1p(small), np.where(z > 0, 1, small) / (1 + small)


def _bounds(thresholds: Vector, scores: Vector, ranks: Indices) -> tuple[Vector, Vector]:
    edges = np.concatenate([[-FAR], thresholds, [FAR]])
    return edges[ranks] - scores, edges[1:][ranks] - scores


def _gathered(
    loss: Vector, by_lower: Vector, by_upper: Vector, ranks: Indices, weight: Vector
) -> Gradients:
    by_lower, by_upper = by_lower * weight, by_upper * weight
    by_threshold = np.bincount(ranks, by_lower)[1:] + np.bincount(ranks, by_upper)[:-1]
    return float(loss @ weight), by_threshold, -(by_lower + by_upper)


# The bounds on the logarithm of a gap between thresholds.
LOG_GAPS = (-20.0, 20.0)


def solve(
    loss: Loss,
    X: Any,
    ranks: Indices,
    weight: Vector,
    alpha: float,
    max_iter: int = 1000,
    signs: Sequence[int] = (),
) -> tuple[Vector, Vector, int]:
    """Minimise loss + alpha / 2 * |coefficients|^2. Also returns the number of iterations.

    Every rank needs rows. The search runs on standardised columns, so that their units do not slow
    it, and on the gaps between thresholds: a likelihood keeps them open by itself and takes their
    logarithm, while the other losses may close one. A coefficient is 0 or has its sign in `signs`,
    if that is not 0.
    """
    share, alpha = weight / weight.sum(), alpha / weight.sum()
    X, mean, variance = centred(X, share)
    unit = np.sqrt(variance + 4 * alpha)
    unit[unit == 0] = 1
    n_features, in_logs = len(unit), loss in LIKELIHOODS.values()

    def unpack(point: Vector) -> tuple[Vector, Vector]:
        steps = point[n_features:].copy()
        if in_logs:
            steps[1:] = np.exp(steps[1:])
        return point[:n_features] / unit, steps

    def objective(point: Vector) -> tuple[float, Vector]:
        coefficients, steps = unpack(point)
        total, by_threshold, by_score = loss(steps.cumsum(), X @ coefficients, ranks, share)
        by_step = by_threshold[::-1].cumsum()[::-1]
        if in_logs:
            by_step[1:] *= steps[1:]
        by_coefficient = (X.T @ by_score + alpha * coefficients) / unit
        penalty = alpha / 2 * (coefficients @ coefficients)
        return total + penalty, np.concatenate([by_coefficient, by_step])

    below = np.bincount(ranks, share).cumsum()[:-1].clip(1e-12, 1 - 1e-12)
    start = special.ndtri(below) if loss is probit else special.logit(below)
    gaps = np.log(np.diff(start).clip(1e-6)) if in_logs else np.diff(start)
    limits = np.full((n_features + len(start), 2), [-np.inf, np.inf])
    limits[: len(signs)] = sign_limits(signs)
    limits[n_features + 1 :] = LOG_GAPS if in_logs else (0, np.inf)
    result = optimize.minimize(
        objective,
        np.concatenate([np.zeros(n_features), start[:1], gaps]),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(*limits.T),
        options={"maxiter": max_iter, "maxcor": 30, "maxls": 50, "ftol": 1e-13, "gtol": 1e-7},
    )
    if result.status == 1:
        message = f"The threshold model did not converge in {max_iter} iterations."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    coefficients, steps = unpack(result.x)
    return coefficients, steps.cumsum() + mean @ coefficients, result.nit


def sign_limits(signs: Sequence[int]) -> Matrix:
    """The least and the most for each coefficient."""
    return np.where(np.outer(signs, [1, -1]) > 0, 0, [-np.inf, np.inf])


def centred(X: Any, share: Vector) -> tuple[Any, Vector, Vector]:
    """X less a vector, that vector, and the mean squares of what is left. Sparse rows stay."""
    if sparse.issparse(X):
        return X, np.zeros(X.shape[1]), X.multiply(X).T @ share
    # Going by way of the first row leaves a constant column exactly 0.
    rest = X - X[0]
    rest -= (offset := share @ rest)
    return rest, X[0] + offset, np.einsum("i,ij,ij->j", share, rest, rest)
