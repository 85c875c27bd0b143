"""The weights of a blend.

They minimise the Brier score, or the ranked probability score if the classes are ordered. Unlike
accuracy or MAE these are smooth, so a few hundred rows are enough to fit them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from ordsel.core.arrays import Cube, Indices, Matrix, Vector

# A pull towards equal weights, as strong as the errors of this many rows.
SHRINKAGE_ROWS = 20
# A member with less than this is not worth its time in every prediction.
LEAST_SHARE = 0.02
# A blend may take 1% more time for a row if that lowers its score by this many percent. With more
# rows than these, a smaller gain is sure enough to pay for.
TIME_PRICE, NOISY_ROWS = 0.012, 1000
# Seconds that a row takes whatever the members are.
BASE_COST = 5e-7


def errors(
    probabilities: Sequence[Matrix], y: Indices, weight: Vector | None, ordered: bool
) -> Cube:
    """Members x rows x classes. The sum of a member's squares is its score."""
    found = np.array(probabilities)
    found[:, np.arange(len(y)), y] -= 1
    if ordered:
        found.cumsum(axis=2, out=found)
    if weight is not None:
        found *= np.sqrt(weight)[:, None]
    return found


def error_products(
    probabilities: Sequence[Matrix], y: Indices, weight: Vector | None, ordered: bool
) -> Matrix:
    """Members x members: a blend with weights w has the summed score w @ products @ w."""
    flat = errors(probabilities, y, weight, ordered).reshape(len(probabilities), -1)
    return np.asarray(np.einsum("ij,kj->ik", flat, flat))  # BLAS varies with its threads


def least_error(products: Matrix, rows: int) -> Vector:
    """Weights that are never negative and sum to 1, to three decimals."""
    members = len(products)
    best = max(products.diagonal().min(), 1e-9 * products.max(), 1e-300)
    factor = np.linalg.cholesky(products / best + np.eye(members) * SHRINKAGE_ROWS / rows)
    # Over w >= 0, the minimum of w @ A @ w / 2 - sum(w) is a multiple of that on the simplex.
    shares, _ = nnls(factor.T, np.linalg.solve(factor, np.ones(members)))
    shares[shares < LEAST_SHARE * shares.sum()] = 0
    return np.asarray((shares / shares.sum()).round(3))


def priced(score: float, cost: float, price: float) -> float:
    return float(score * (BASE_COST + cost) ** price)


def worth_serving(
    products: Matrix, rows: int, costs: Vector, price: float | None = None, most: float = np.inf
) -> Vector:
    """`least_error` without the members whose cost is out of proportion to their gain.

    `costs` count operations, so the choice does not depend on the machine. No member that
    is used costs more than `most`.
    """
    price = price or TIME_PRICE / max(rows / NOISY_ROWS, 1)

    def among(members: Indices) -> Vector:
        shares = np.zeros(len(costs))
        shares[members] = least_error(products[np.ix_(members, members)], rows)
        return shares

    def penalised(shares: Vector) -> float:
        return priced(shares @ products @ shares, costs[shares > 0].sum(), price)

    shares = among(np.flatnonzero(costs <= most))
    while len(members := shares.nonzero()[0]) > 1:
        fewer = min((among(members[members != one]) for one in members), key=penalised)
        if penalised(fewer) > penalised(shares):
            break
        shares = fewer
    return shares
