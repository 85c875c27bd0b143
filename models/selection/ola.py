"""Overall local accuracy (Woods, Kegelmeyer and Bowyer, 1997)."""

from dataclasses import dataclass

from models.arrays import Matrix
from models.kernels.selection import hits
from models.selection.dsel import Dsel
from models.selection.estimator import BestMember, Seeded
from models.selection.query import Query
from models.selection.selector import Measure


class Accuracy(Measure):
    form = "local_accuracy"

    def __call__(self, query: Query) -> Matrix:
        competences = hits(query.region, query.dsel.correct)
        competences /= query.k
        return competences


@dataclass(eq=False, repr=False)
class OLA(Seeded, BestMember):
    """Selects the member that is most often right nearby."""

    def _measure(self, dsel: Dsel) -> Measure:
        return Accuracy()
