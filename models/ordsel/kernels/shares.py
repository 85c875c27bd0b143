"""Draws class shares from their posterior, by Metropolis steps."""

import numpy as np

from ordsel.core.arrays import Matrix, Vector
from ordsel.kernels.compiler import helper, kernel

# A smaller share is no row of any batch, and a chain that went there would be slow to return.
LEAST = 1e-12


@kernel
def draw_shares(
    start: Vector, moves: Matrix, misfits: Matrix, priors: Matrix, weights: Vector, count: int
) -> Matrix:
    """Draws of shares q, whose density is exp(-|misfit of q|^2 / 2) times a Dirichlet mixture.

    `moves` begins with the identity and goes on with steps that sum to 0. `misfits` has a row for
    each, and is linear in them. `priors` has each Dirichlet's parameters, and `weights` the log of
    its weight times its normalising constant. The same arguments give the same draws.
    """
    np.random.seed(0)
    classes = len(start)
    draws = np.empty((count, classes))
    q, misfit = start.copy(), np.empty(misfits.shape[1])
    for draw in range(count):
        # Afresh, since a step away from a corner magnifies rounding errors.
        q /= q.sum()
        misfit[:] = 0
        for c in range(classes):
            draws[draw, c] = q[c]
            for j in range(len(misfit)):
                misfit[j] += q[c] * misfits[c, j]
        prior = priors[_choose(priors, weights, q)]
        for m in range(len(moves)):
            if m < classes:
                # One share is multiplied by a factor, so that a tiny one moves as freely as any.
                log_factor = np.random.standard_normal() * np.exp(np.random.uniform(-4, 2))
                step = q[m] * np.expm1(log_factor)
                total = 1 + step
                gain = prior[m] * log_factor - prior.sum() * np.log(total)
                if q[m] + step < LEAST * total:
                    continue
            else:
                step, total, gain = np.random.standard_normal() * np.random.uniform(0, 2), 1.0, 0.0
                for c in range(classes):
                    moved = q[c] + step * moves[m, c]
                    gain += (prior[c] - 1) * np.log(moved / q[c]) if moved > LEAST else -np.inf
            for j in range(len(misfit)):
                gain += (misfit[j] ** 2 - ((misfit[j] + step * misfits[m, j]) / total) ** 2) / 2
            if np.log(np.random.random()) < gain:
                for c in range(classes):
                    q[c] = (q[c] + step * moves[m, c]) / total
                for j in range(len(misfit)):
                    misfit[j] = (misfit[j] + step * misfits[m, j]) / total
    return draws


@helper
def _choose(priors: Matrix, weights: Vector, q: Vector) -> int:
    """One of the Dirichlets, as likely as it is to have given q."""
    logs, best, most = np.log(q), 0, -np.inf
    for i in range(len(priors)):
        score = weights[i] - np.log(np.random.standard_exponential())
        for c in range(len(q)):
            score += priors[i, c] * logs[c]
        if score > most:
            best, most = i, score
    return best
