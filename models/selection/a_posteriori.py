"""A Posteriori selection (Giacinto and Roli, 1999)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from models.arrays import Array, CodeMatrix, IndexMatrix, Indices, LabelMatrix, Matrix
from models.kernels import kernel
from models.selection.dsel import Dsel
from models.selection.estimator import DynamicSelection
from models.selection.query import Query
from models.selection.rules import Fallback, MostCompetent, Scheme
from models.selection.selector import Measure
from models.validation import as_matrix, check_fitted

Formula = Literal["giacinto", "kuncheva"]


@kernel
def _competences(
    labels: LabelMatrix,
    region: IndexMatrix,
    distances: Matrix,
    classes: Indices,
    codes: CodeMatrix,
    profiles: Matrix,
    giacinto: bool,
) -> Matrix:
    """For a member that predicts c: the sum of p(c) * W over the neighbours of class c,
    divided by that sum over all neighbours (Giacinto), or by their W alone (Kuncheva)."""
    rows, members = labels.shape
    out = np.zeros((rows, members))
    divisor = np.empty(members)
    for row in range(rows):
        divisor[:] = 0
        for j in range(region.shape[1]):
            neighbour = np.uint64(region[row, j])
            true, W = classes[neighbour], 1 / max(distances[row, j], 1e-10)
            for member in range(members):
                c = np.uint16(labels[row, member])
                weighted = profiles[codes[neighbour, member], c] * W
                hit = np.float64(c == true)
                out[row, member] += weighted * hit
                divisor[member] += weighted if giacinto else W * hit
        for member in range(members):
            out[row, member] = out[row, member] / divisor[member] if divisor[member] else 0
    return out


class Posterior(Measure):
    form = "a_posteriori"

    formula: Formula

    def __call__(self, query: Query) -> Matrix:
        dsel = query.dsel
        return _competences(
            query.labels,
            query.region,
            query.distances,
            dsel.classes,
            dsel.codes,
            dsel.profiles,
            self.formula == "giacinto",
        )


@dataclass(eq=False, repr=False)
class APosteriori(DynamicSelection):
    """Trusts the member whose probability for its own answer was best placed nearby.

    - `selection_method`: "best"; "random" or "all" among those tied for best; or "diff", the best
      only if it leads by more than `diff_thresh`, and otherwise `diff_fallback`: the pool's
      "vote", or a "random" member within the threshold.
    - `formula`: "giacinto" as in the paper, or "kuncheva" as in DESlib.
    """

    selection_method: Scheme = "diff"
    diff_thresh: float = 0.1
    diff_fallback: Fallback = "vote"
    formula: Formula = "giacinto"
    random_state: Any = None

    def select(self, competences: Any) -> Array:
        """A member's index for each row, or for "all" a boolean matrix.

        Under "diff" it draws among those within the threshold; only `predict` lets the pool vote.
        """
        check_fitted(self)
        competences = as_matrix(np.atleast_2d(competences))
        rule = self.model_.rule.model_copy(update={"diff_fallback": "random"})
        selected = rule(competences, np.ones(competences.shape, bool))
        return selected if self.selection_method == "all" else selected.argmax(axis=1)

    def _measure(self, dsel: Dsel) -> Measure:
        return Posterior(formula=self.formula)

    def _rule(self, seed: int) -> MostCompetent:
        return MostCompetent(
            selection_method=self.selection_method,
            diff_thresh=self.diff_thresh,
            diff_fallback=self.diff_fallback,
            seed=seed,
        )
