"""K-nearest oracles, union (Ko, Sabourin and Britto, 2008)."""

from dataclasses import dataclass

from models.arrays import Matrix
from models.kernels.selection import hits
from models.selection.dsel import Dsel
from models.selection.estimator import DynamicSelection, Seeded, SelectionMode
from models.selection.query import Query
from models.selection.rules import Above, Rule
from models.selection.selector import Measure


class Hits(Measure):
    form = "hits"

    def __call__(self, query: Query) -> Matrix:
        return hits(query.region, query.dsel.correct)


@dataclass(eq=False, repr=False, kw_only=True)
class KNORAU(Seeded, DynamicSelection):
    """Each member gets one vote for every neighbour that it classifies correctly."""

    mode: SelectionMode = "hybrid"

    def _measure(self, dsel: Dsel) -> Measure:
        return Hits()

    def _rule(self, seed: int) -> Rule:
        return Above(threshold=0)
