"""The shares that a batch may have, given how far each mix of the classes is from its evidence."""

import numpy as np
from scipy.linalg import helmert, solve_triangular
from scipy.optimize import nnls
from scipy.special import gammaln, softmax

from ordsel.core.arrays import Matrix, Vector
from ordsel.kernels.shares import draw_shares

DRAWS, BURN_IN = 3000, 500


def prior(usual: Vector, ordered: bool, rows: int) -> tuple[Matrix, Vector]:
    """A mixture of Dirichlet distributions, as their parameters and weights.

    It has a family for each way in which shares shift, and the batch decides between them.
    """
    count = len(usual)
    place = np.linspace(0, 1, count)

    def around(logs: Vector, strength: float = 6) -> Vector:
        return np.asarray(softmax(logs) * strength * count + 0.3)

    anything = [np.full(count, evenness) for evenness in (0.2, 0.5, 1, 2.5)]
    families = [(0.5, anything), (0.1, [around(np.log(usual), near) for near in (10, 40)])]
    if ordered:
        tilts = [np.log(usual) + slope * place for slope in np.linspace(-5, 5, 11)]
        peaks = [
            -(((place - centre) / width) ** 2) / 2
            for centre in np.linspace(0, 1, 9)
            for width in (0.15, 0.3, 0.6)
        ]
        families += [(0.2, [*map(around, tilts)]), (0.2, [*map(around, peaks)])]
    parameters = np.vstack([members for _, members in families])
    weights = np.concatenate([[weight / len(some)] * len(some) for weight, some in families])
    # A few rows stray further than the population that they were drawn from.
    return parameters / (1 + parameters.sum(axis=1, keepdims=True) / rows), weights


def draw(misfits: Matrix, parameters: Matrix, weights: Vector) -> Matrix:
    """Draws of the shares q, where `q @ misfits` is standard normal noise for the true ones."""
    count = len(misfits)
    # Steps that keep the sum, and are long where the evidence says little.
    basis = helmert(count)
    change = basis @ misfits
    root = np.linalg.cholesky(change @ change.T + count**2 * np.eye(count - 1))
    moves = np.vstack([np.eye(count), solve_triangular(root, basis, lower=True)])
    # Scaled to a sum of 1, this is the mix with the least misfit.
    best = nnls(np.vstack([misfits.T, np.ones(count)]), np.eye(misfits.shape[1] + 1)[-1])[0]
    start = best / best.sum() + 1e-4
    logs = np.log(weights) + gammaln(parameters.sum(axis=1)) - gammaln(parameters).sum(axis=1)
    draws = draw_shares(
        start / start.sum(), moves, moves @ misfits, parameters, logs, BURN_IN + DRAWS
    )
    return draws[BURN_IN:]
