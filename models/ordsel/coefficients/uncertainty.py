"""The standard errors of a threshold model, from the curvature of its loss at the fitted point."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_ndtr

from ordsel.coefficients.design import CHUNK_ROWS, Design, inverted, unsettled, variances
from ordsel.coefficients.terms import Terms
from ordsel.core.arrays import Flags, Indices, Matrix, Vector, slices
from ordsel.learners.thresholds import LIKELIHOODS, Loss, all_threshold, probit


@dataclass(frozen=True)
class LinearFit:
    """`held` are the coefficients that a monotone constraint keeps at 0."""

    design: Design
    loss: Loss
    alpha: float
    coefficients: Vector
    thresholds: Vector
    held: Flags

    @property
    def errors(self) -> Literal["model", "robust", "clustered"]:
        if self.design.groups is not None:
            return "clustered"
        exact = self.loss in LIKELIHOODS.values() and self.design.evenly_weighted
        return "model" if exact else "robust"


class Estimates(NamedTuple):
    """Of the terms, and then of the thresholds. Only a `free` one has an error."""

    values: Vector
    errors: Vector
    free: Flags
    unsettled: Flags


def estimate(fit: LinearFit, terms: Terms, order: Indices) -> Estimates:
    """Of collinear columns, those that come first in `order` take the whole effect."""
    design, ridge = fit.design, fit.alpha / fit.design.weight.sum()
    basis = design.basis(order[~fit.held[order]], ridge)
    X = design.coordinates(basis)
    slopes = basis.T @ (design.covariance @ fit.coefficients + ridge * fit.coefficients)
    # The loss may have closed the gap between two thresholds, which are then one parameter.
    cuts, cut_of = np.unique(fit.thresholds - design.mean @ fit.coefficients, return_inverse=True)
    ties, point = np.eye(len(cuts))[cut_of], np.append(slopes, cuts)

    def derivatives(rows: Indices | slice) -> tuple[Matrix, Matrix, Matrix]:
        return _derivatives(
            fit.loss, cuts[cut_of] - (X[rows] @ slopes)[:, None], design.ranks[rows]
        )

    def gradients(rows: Indices | slice) -> Matrix:
        first = derivatives(rows)[0]
        return np.hstack([-first.sum(axis=1, keepdims=True) * X[rows], first @ ties])

    penalty = np.pad(ridge * basis.T @ basis, (0, len(cuts)))
    gradient, hessian = penalty @ point, penalty.copy()
    for rows in slices(len(X), CHUNK_ROWS):
        gradient += design.share[rows] @ gradients(rows)
        hessian += _hessian(X[rows], design.share[rows], *derivatives(rows)[1:], ties)
    inverse = inverted(hessian)
    covariance = inverse / design.counts.sum()
    if fit.errors != "model":
        filling = design.scatter(gradients, len(point)) + penalty / design.counts.sum()
        covariance = inverse @ filling @ inverse

    shift = np.tile((design.mean - terms.origin) @ basis, (len(ties), 1))
    of_terms = np.pad(terms.steps @ basis, [(0, 0), (0, len(cuts))])
    contrasts = np.vstack([of_terms, np.hstack([shift, ties])])
    step = inverse @ gradient
    moved = np.abs(X @ step[: len(slopes)]).max() + np.abs(step[len(slopes) :]).max()
    return Estimates(
        contrasts @ point,
        np.sqrt(variances(contrasts, covariance)),
        np.asarray(contrasts.any(axis=1)),
        unsettled(contrasts, inverse, step, moved),
    )


def _derivatives(loss: Loss, margins: Matrix, ranks: Indices) -> tuple[Matrix, Matrix, Matrix]:
    """Of each row's loss by its margins, threshold - score: first, second, and by neighbours."""
    cuts, ranks = np.arange(margins.shape[1]), ranks[:, None]
    side = np.where(ranks > cuts, 1.0, -1.0)
    near = (cuts == ranks) | (cuts == ranks - 1)
    if loss not in LIKELIHOODS.values():
        missed = expit(side * margins) * (near | (loss is all_threshold))
        return side * missed, missed * expit(-side * margins), np.zeros_like(margins[:, 1:])
    edges = np.pad(margins, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    lower, upper = (np.take_along_axis(edges, ranks + end, axis=1) for end in (0, 1))
    if loss is probit:
        log_cdf, log_density = log_ndtr, -(margins**2 + np.log(2 * np.pi)) / 2
        density_slope = -margins
    else:
        log_cdf, log_density = log_expit, log_expit(margins) + log_expit(-margins)
        density_slope = -np.tanh(margins / 2)
    # By symmetry the interval moves to the left tail, where F does not round to 1.
    high, low = log_cdf(np.minimum(upper, -lower)), log_cdf(np.minimum(lower, -upper))
    log_mass = high + np.log(np.maximum(-np.expm1(low - high), 1e-300))
    first = side * near * np.exp(np.minimum(log_density - log_mass, 100))
    return first, first * (first + density_slope), first[:, 1:] * first[:, :-1]


def _hessian(X: Matrix, share: Vector, second: Matrix, mixed: Matrix, ties: Matrix) -> Matrix:
    """By the slopes and the thresholds. A slope lowers all of a row's margins at once."""
    by_all = second + np.pad(mixed, [(0, 0), (1, 0)]) + np.pad(mixed, [(0, 0), (0, 1)])
    by_all *= share[:, None]
    between = np.diag(share @ mixed, 1)
    by_cuts = ties.T @ (np.diag(share @ second) + between + between.T) @ ties
    cross = -X.T @ by_all @ ties
    return np.block([[(X.T * by_all.sum(axis=1)) @ X, cross], [cross.T, by_cuts]])
