"""Brant's test (1990): are the slopes of separate logits, one for each threshold, all the same?"""

import warnings
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc, expit
from sklearn.exceptions import ConvergenceWarning

from ordsel.coefficients.design import Design, inverted, unsettled, weighted_gram
from ordsel.coefficients.schemas import Brant, ChiSquare, FeatureChiSquare
from ordsel.core.arrays import Flags, Indices, Matrix, Vector
from ordsel.learners.thresholds import logit, solve


def brant_test(design: Design, spans: dict[str, slice], order: Indices) -> Brant:
    """A feature that separates the classes at a threshold has no finite slope, and is left out."""
    basis = design.basis(order)
    X = np.pad(design.coordinates(basis), [(0, 0), (0, 1)], constant_values=1)
    tested = np.asarray(basis.any(axis=1))
    # The columns' slopes, to scale, from a logit's parameters.
    lengths = np.where(tested, np.linalg.norm(basis, axis=1), 1)
    contrasts = np.pad(basis / lengths[:, None], [(0, 0), (0, 1)])
    cuts = np.arange(design.ranks.max())
    logits = [_logit(X, design.ranks > cut, design.share, contrasts) for cut in cuts]
    points, inverses, infinite = map(np.array, zip(*logits, strict=True))
    features = {name: span.start + np.flatnonzero(tested[span]) for name, span in spans.items()}
    finite = {name: own for name, own in features.items() if not infinite[:, own].any()}
    bread = block_diag(*(contrasts @ inverse for inverse in inverses))
    slopes = points @ contrasts.T

    def tests(filling: Matrix) -> list[ChiSquare]:
        covariance = (bread @ filling @ bread.T).reshape(*slopes.shape, *slopes.shape)
        sets = np.concatenate([order[:0], *finite.values()]), *finite.values()
        return [_wald(slopes[:, own], covariance[:, own][..., own]) for own in sets]

    if design.groups is not None:

        def gradients(rows: Indices) -> Matrix:
            errors = expit(X[rows] @ points.T) - (design.ranks[rows, None] > cuts)
            return np.reshape(errors[:, :, None] * X[rows, None], (len(rows), -1))

        results = tests(design.scatter(gradients, X.shape[1]))
    else:
        above = expit(points @ X.T)
        results = tests(_filling(design, X, above, lambda _, higher: higher))
        if any(result.statistic is None for result in results):
            # Where two logits cross, Brant's formula may give what no covariance can be.
            results = tests(_filling(design, X, above, np.minimum))
    overall, *each = results
    by_name = dict(zip(finite, each, strict=True))
    return Brant(
        **dict(overall),
        features=[
            FeatureChiSquare(feature=name, **dict(by_name.get(name, ChiSquare())))
            for name, own in features.items()
            if len(own)
        ],
    )


def _logit(
    X: Matrix, above: Flags, share: Vector, contrasts: Matrix
) -> tuple[Vector, Matrix, Flags]:
    """Its parameters, their inverse Hessian, and the contrasts that have no finite estimate."""
    with warnings.catch_warnings():  # that shows in the last of those
        warnings.simplefilter("ignore", ConvergenceWarning)
        slopes, threshold, _ = solve(logit, X[:, :-1], above.astype(np.int64), share, 0, 200)
    point = np.append(slopes, -threshold)
    chance = expit(X @ point)
    inverse = inverted(weighted_gram(X, share * chance * (1 - chance)))
    step = inverse @ (share * (chance - above) @ X)
    return point, inverse, unsettled(contrasts, inverse, step, np.abs(X @ step).max())


def _filling(
    design: Design, X: Matrix, above: Matrix, both: Callable[[Vector, Vector], Vector]
) -> Matrix:
    """The covariance of the logits' gradients. `both` is the chance of being above two cuts."""
    cuts, width, factors = len(above), X.shape[1], design.share**2 / design.counts
    filling = np.empty((cuts, width, cuts, width))
    for i, j in combinations_with_replacement(range(cuts), 2):
        covariance = both(above[i], above[j]) - above[i] * above[j]
        filling[i, :, j] = filling[j, :, i] = weighted_gram(X, factors * covariance)
    return filling.reshape(cuts * width, -1)


def _wald(slopes: Matrix, covariance: Matrix) -> ChiSquare:
    """Whether all rows of `slopes` are equal. A singular covariance gives no answer."""
    gaps = np.diff(slopes, axis=0).ravel()
    if not len(gaps):
        return ChiSquare()
    covariance = np.diff(np.diff(covariance, axis=0), axis=2).reshape(len(gaps), -1)
    spread = np.sqrt(np.abs(covariance.diagonal())).clip(1e-100)
    values, vectors = np.linalg.eigh(covariance / spread / spread[:, None])
    if not values.min() > 1e-12:
        return ChiSquare()
    statistic = ((gaps / spread) @ vectors) ** 2 @ (1 / values)
    p_value = chdtrc(len(gaps), statistic)
    return ChiSquare(statistic=statistic, degrees_of_freedom=len(gaps), p_value=p_value)
