"""How the members are put together: as one blend, or with a quick blend that answers first."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ordsel.auto.weights import error_products, errors, priced, worth_serving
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
        first = _blended(self.shares if self.quick is None else self.quick, members)
        if not self.margin:
            return first
        sure = leads(first, ordered)[:, None] >= self.margin
        return np.where(sure, first, _blended(self.shares, members))

    def cost(self, members: Sequence[Matrix], ordered: bool, costs: Vector) -> float:
        """The mean over these rows."""
        slow = costs @ (self.shares > 0)
        if self.quick is None or self.margin is None:
            return float(slow)
        passed = leads(_blended(self.quick, members), ordered) < self.margin
        return float(costs @ (self.quick > 0) + passed.mean() * slow)


class _Route(NamedTuple):
    shares: Vector
    cost: float
    losses: Vector  # of each row
    leads: Vector


Mixer = Callable[[Sequence[Matrix], HeldOut, bool, Vector], Mix]


def accurate_mix(members: Sequence[Matrix], rows: HeldOut, ordered: bool, costs: Vector) -> Mix:
    products = error_products(members, rows.y, rows.weight, ordered)
    return Mix(worth_serving(products, len(rows.y), costs))


def fast_mix(
    members: Sequence[Matrix], rows: HeldOut, ordered: bool, costs: Vector, smooth: bool
) -> Mix:
    """With `smooth` it is one blend, since the probabilities may jump between two."""
    products = error_products(members, rows.y, rows.weight, ordered)
    blend = partial(worth_serving, products, len(rows.y), costs)
    if smooth:
        return Mix(blend(SPEED_PRICE))

    def route(shares: Vector) -> _Route:
        answer = _blended(shares, members)
        losses = (errors([answer], rows.y, rows.weight, ordered)[0] ** 2).sum(axis=1)
        return _Route(shares, costs[shares > 0].sum(), losses, leads(answer, ordered))

    def mixes(quick: _Route) -> Iterator[tuple[float, Mix]]:
        yield priced(quick.losses.sum(), quick.cost, SPEED_PRICE), Mix(0 * costs, quick.shares, 0)
        for margin in filter(None, np.quantile(quick.leads, PASSED).round(3).tolist()):
            passed = quick.leads < margin
            for slow in (one for one in routes if one.cost > quick.cost and passed.any()):
                loss = np.where(passed, slow.losses, quick.losses).sum()
                cost = quick.cost + passed.mean() * slow.cost
                yield priced(loss, cost, SPEED_PRICE), Mix(slow.shares, quick.shares, margin)

    # For each member, the best blend of it and the cheaper ones; and the usual blend.
    blends = [*(blend(SPEED_PRICE, most) for most in costs), blend(SPEED_PRICE / 3), blend()]
    routes = [*map(route, np.unique(blends, axis=0))]
    return min((pair for quick in routes for pair in mixes(quick)), key=itemgetter(0))[1]


def _blended(shares: Vector, members: Sequence[Matrix]) -> Matrix:
    pairs = zip(shares / shares.sum(), members, strict=True)
    return np.asarray(sum(share * one for share, one in pairs if share))
