"""Gaussian-process regression (Rasmussen and Williams, 2006, sections 2.2 and 5.4).

With r the distance between two rows, each feature in its own length, their covariance is

    smooth * exp(-r^2 / 2) + rough * exp(-decay * r)

so one model follows both a broad trend and local detail. The parameters are kept as logarithms,
in the order smooth, rough, decay, noise, a common 1 / length, and each feature's own.

The second term has a cusp at each training row, and either may be narrower than the gaps between
rows. A caller could climb such peaks and read the rows off, so detail that fine is taken as noise.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import minimize

from ordsel.core.arrays import Cube, Flags, Matrix, Vector, sample_of, slices
from ordsel.core.splits import Split
from ordsel.frozen.block import Block, Shape
from ordsel.frozen.expansion import TILE
from ordsel.frozen.neighbours import Points
from ordsel.frozen.networks import Layer
from ordsel.kernels.dense import squared_distances
from ordsel.kernels.networks import covariance_terms

# The likelihood costs the cube of the rows, so it is summed over a few independent batches.
BATCH_ROWS, BATCHES = 400, 3
STEPS = 20
PRIOR_MEAN = (0.0, -1.5, 0.5, -1.5, 0.0)
PRIOR_SD = (2.0, 2.0, 1.5, 2.0, 1.5)
# Relative to the variance. It covers the rounding of distances between equal rows.
JITTER = 1e-6
# The spacing of rows is the usual distance to this neighbour. The other three are shares of it: the
# least width of each term, and the distance over which the cusp is rounded.
NEIGHBOUR = 5
SMOOTH_WIDTH, ROUGH_WIDTH, ROUNDING = 0.8, 0.7, 0.5
# The least sum of a row's correlations with the rows that differ from it.
COMPANY = 1.5

Batch = tuple[Matrix, Matrix, Vector]  # rows, targets, weights


class PosteriorMean(Block):
    """The posterior mean of each target."""

    form = "process"

    centre: Vector
    lengths: Vector
    points: Matrix  # features x training rows, centred and in lengths
    duals: Matrix  # training rows x targets
    smooth: float
    rough: float
    decay: float
    rounding: float = 0.0

    def is_sound(self) -> bool:
        features = len(self.centre)
        return self.points.shape == (features, len(self.duals)) and len(self.lengths) == features

    @cached_property
    def shape(self) -> Shape:
        return Shape(len(self.centre), 1, self.duals.shape[1])

    @cached_property
    def cost(self) -> float:
        return float(self.points.size * 7e-11 + self.duals.size * 1e-10 + len(self.duals) * 2e-9)

    @cached_property
    def _weighted(self) -> Layer:
        return Layer.product(self.duals)

    def __call__(self, X: Matrix) -> Cube:
        out = np.empty((len(X), 1, self.shape.width))
        for rows in slices(len(X), TILE // max(len(self.duals), 1)):
            squares = squared_distances((X[rows] - self.centre) / self.lengths, self.points)
            terms = covariance_terms(squares, self.smooth, self.rough, self.decay, self.rounding)
            out[rows] = self._weighted(np.add(*terms))
        return out


def regress(
    X: Matrix,
    Y: Matrix,
    weight: Vector,
    length_spread: float,
    seed: int,
    folds: Sequence[Split] = (),
) -> tuple[PosteriorMean, Matrix]:
    """The process for the standardised targets, and each row's leave-one-out prediction.

    A row that one of the `folds` tests is predicted from that fold's training rows instead.

    A row's noise is divided by its weight. `length_spread` is the prior's standard deviation for
    the logarithm of a feature's own length.
    """
    centre, spread = X.mean(axis=0), np.sqrt(X.var(axis=0).sum()) or 1.0
    X, Y = (X - centre) / spread, Y - Y.mean(axis=0)
    Y /= np.sqrt((Y**2).mean())
    shuffled = np.random.default_rng(seed).permutation(len(X))
    parts = np.array_split(shuffled, -(-len(X) // BATCH_ROWS))[:BATCHES]
    logs = _most_probable([(X[rows], Y[rows], weight[rows]) for rows in parts], length_spread)
    smooth, rough, decay, noise = np.exp(logs[:4])
    scales = np.exp(logs[4] + logs[5:])
    variance, spacing = smooth + rough, _spacing(X * scales)
    stretch = max(1.0, SMOOTH_WIDTH * spacing)
    scales, spacing, decay = scales / stretch, spacing / stretch, decay * stretch
    rounding = ROUNDING * spacing
    smooth, rough = smooth / stretch**2, rough * np.exp(-decay * rounding)
    decay /= max(1.0, decay * ROUGH_WIDTH * spacing)
    noise += variance - smooth - rough
    X = X * scales
    squares = _squares(X)
    covariance = np.add(*covariance_terms(squares, smooth, rough, decay, rounding))
    alone = _alone(covariance * (squares > JITTER * spacing**2), COMPANY * (smooth + rough))
    covariance[alone] = covariance[:, alone] = 0
    precision, _ = _inverse(covariance, noise / weight + JITTER * variance)
    duals = precision @ Y
    process = PosteriorMean(
        centre=centre,
        lengths=spread / scales,
        points=X.T,
        duals=duals * ~alone[:, None],
        smooth=smooth,
        rough=rough,
        decay=decay,
        rounding=rounding,
    )
    errors = duals / precision.diagonal()[:, None]
    for train, test in folds:
        out = np.setdiff1d(np.arange(len(Y)), train)
        errors[test] = np.linalg.solve(precision[np.ix_(out, out)], duals[out])[
            out.searchsorted(test)
        ]
    return process, Y - errors


def negative_log_likelihood(logs: Vector, batch: Batch) -> tuple[float, Vector]:
    """The negative log marginal likelihood per target, up to a constant, and its gradient."""
    X, Y, weight = batch
    smooth, rough, decay, noise = np.exp(logs[:4])
    X = X * np.exp(logs[4] + logs[5:])
    squares = _squares(X)
    broad, near = covariance_terms(squares, smooth, rough, decay, 0.0)
    precision, log_determinant = _inverse(broad + near, noise / weight + JITTER * (smooth + rough))
    duals = precision @ Y
    slopes = (precision - duals @ duals.T / Y.shape[1]) / 2  # by each cell of the covariance
    broad *= slopes
    near *= slopes
    steep = near * decay * np.sqrt(squares)
    pulls = broad + steep / (squares + 1e-12)
    by_feature = 2 * ((X * (pulls @ X)).sum(axis=0) - pulls.sum(axis=1) @ X**2)
    jitter = JITTER * slopes.trace()
    shared = [
        broad.sum() + jitter * smooth,
        near.sum() + jitter * rough,
        -steep.sum(),
        noise * (slopes.diagonal() / weight).sum(),
        by_feature.sum(),
    ]
    return ((duals * Y).sum() / Y.shape[1] + log_determinant) / 2, np.append(shared, by_feature)


def _most_probable(batches: list[Batch], length_spread: float) -> Vector:
    features = batches[0][0].shape[1]
    mean = np.append(PRIOR_MEAN, np.zeros(features))
    sd = np.append(PRIOR_SD, np.full(features, length_spread))

    def loss(z: Vector) -> tuple[float, Vector]:
        values, gradients = zip(
            *(negative_log_likelihood(mean + sd * z, batch) for batch in batches), strict=True
        )
        return sum(values) + z @ z / 2, sd * sum(gradients) + z

    options = {"maxfun": STEPS, "maxiter": STEPS, "ftol": 1e-4}
    bounds = [(-4, 4)] * len(mean)
    best = minimize(loss, 0 * mean, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(mean + sd * best.x)


def _spacing(X: Matrix) -> float:
    """Copies of a row count once, since they make its peak no wider."""
    distinct = Points(points=np.unique(X, axis=0))
    sample = sample_of(distinct.points, BATCH_ROWS)
    return float(np.median(distinct.nearest(sample, min(NEIGHBOUR + 1, len(distinct)))[1][:, -1]))


def _alone(covariance: Matrix, least: float) -> Flags:
    """The rows to leave out, since each would be the top of a hill of its own."""
    alone = np.zeros(len(covariance), bool)
    while (more := ~alone & (covariance @ ~alone < least)).any():
        alone |= more
    return alone


def _squares(X: Matrix) -> Matrix:
    """Squared distances between all rows."""
    squares = -2 * X @ X.T
    norms = squares.diagonal() / -2
    squares += norms
    squares += norms[:, None]
    return np.asarray(squares.clip(0, out=squares))


def _inverse(covariance: Matrix, noise: Vector) -> tuple[Matrix, float]:
    """The inverse and log determinant of covariance + diag(noise). Overwrites `covariance`."""
    np.fill_diagonal(covariance, covariance.diagonal() + noise)
    factor, failed = dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        raise ValueError("the Gaussian process is unstable. Drop extreme values, or leave scale on")
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    lower, _ = dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, log_determinant
