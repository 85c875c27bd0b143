"""Selection by performance (Woloszynski, Kurzynski, Podsiadlo and Stachowiak, 2012)."""

from dataclasses import dataclass

from models.selection.dsel import Dsel
from models.selection.estimator import DynamicSelection, Seeded
from models.selection.ola import Accuracy
from models.selection.rules import Above, Rule
from models.selection.search import Space
from models.selection.selector import Measure


@dataclass(eq=False, repr=False)
class DESP(Seeded, DynamicSelection):
    """The members that beat a random guess nearby vote."""

    def _parts(self, dsel: Dsel, space: Space, seed: int) -> tuple[Measure, Rule]:
        return Accuracy(), Above(threshold=1 / dsel.n_classes)
