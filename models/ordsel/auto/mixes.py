"""How the members are put together: as one blend, or with a quick blend that answers first."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ordsel.auto.weights import error_products, priced, worth_serving
from ordsel.core.arrays import Matrix, Vector
from ordsel.evaluation.held_out import HeldOut
from ordsel.kernels.dense import leads

# In place of `weights.TIME_PRICE`, if speed is preferred.
SPEED_PRICE = 0.08
# The shares of the rows that a quick blend may pass on.
PASSED = 0.02, 0.05, 0.1, 0.2, 0.4


class Mix(NamedTuple):
    """The members' `shares`, and those in a `quick` blend that answers if it leads by `margin`."""

    shares: Vector
    quick: Vector | None = None
    margin: float | None = None

    def answer(self, members: Sequence[Matrix], ordered: bool) -> Matrix:
        slow = _blended(self.shares, members)
        if self.quick is None or self.margin is None:
            return slow
        quick = _blended(self.quick, members)
        return np.where(leads(quick, ordered)[:, None] >= self.margin, quick, slow)

    def cost(self, members: Sequence[Matrix], ordered: bool, costs: Vector) -> float:
        """The mean over these rows."""
        slow = costs @ (self.shares > 0)
        if self.quick is None or self.margin is None:
            return float(slow)
        passed = leads(_blended(self.quick, members), ordered) < self.margin
        return float(costs @ (self.quick > 0) + passed.mean() * slow)


Mixer = Callable[[Sequence[Matrix], HeldOut, bool, Vector], Mix]


def accurate_mix(members: Sequence[Matrix], rows: HeldOut, ordered: bool, costs: Vector) -> Mix:
    products = error_products(members, rows.y, rows.weight, ordered)
    return Mix(worth_serving(products, len(rows.y), costs))


def fast_mix(
    members: Sequence[Matrix], rows: HeldOut, ordered: bool, costs: Vector, smooth: bool
) -> Mix:
    """With `smooth` it is one blend, since the probabilities may jump between two."""
    products = error_products(members, rows.y, rows.weight, ordered)
    if smooth:
        return Mix(worth_serving(products, len(rows.y), costs, SPEED_PRICE))
    slow = worth_serving(products, len(rows.y), costs)
    quick = [worth_serving(products, len(rows.y), costs, SPEED_PRICE, most) for most in costs]

    def cascades(first: Vector) -> Iterator[Mix]:
        for margin in 0, *np.quantile(leads(_blended(first, members), ordered), PASSED):
            yield Mix(slow, first, round(float(margin), 3))

    def penalised(mix: Mix) -> float:
        score = error_products([mix.answer(members, ordered)], rows.y, rows.weight, ordered)
        return priced(score.item(), mix.cost(members, ordered, costs), SPEED_PRICE)

    return min(
        (mix for first in np.unique(quick, axis=0) for mix in cascades(first)), key=penalised
    )


def _blended(shares: Vector, members: Sequence[Matrix]) -> Matrix:
    pairs = zip(shares / shares.sum(), members, strict=True)
    return np.asarray(sum(share * one for share, one in pairs if share))
