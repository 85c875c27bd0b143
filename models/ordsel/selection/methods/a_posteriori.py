"""A Posteriori selection (Giacinto and Roli, 1999)."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ordsel.core.arrays import CodeMatrix, IndexMatrix, Indices, LabelMatrix, Matrix
from ordsel.kernels import kernel
from ordsel.selection import BestMember, Measure, Query, SelectionMethod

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
    out, divisors, flat = np.zeros((rows, members)), np.empty(members), profiles.ravel()
    probabilities, width = np.empty(members), np.uint64(profiles.shape[1])
    for row in range(rows):
        divisors[:] = 0
        for j in range(region.shape[1]):
            neighbour, W = np.uint64(region[row, j]), 1 / max(distances[row, j], 1e-10)
            for member in range(members):
                c = np.uint16(labels[row, member])
                probabilities[member] = flat[codes[neighbour, member] * width + c]
            true = np.int16(classes[neighbour])
            for member in range(members):
                weighted, same = probabilities[member] * W, np.float64(labels[row, member] == true)
                out[row, member] += weighted * same
                divisors[member] += weighted if giacinto else W * same
        for member in range(members):
            out[row, member] /= divisors[member] + (divisors[member] == 0)
    return out


class Posterior(Measure):
    form = "a_posteriori"

    formula: Formula

    @property
    def weighs_by_distance(self) -> bool:
        return True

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


class APosteriori(BestMember, kind="a_posteriori"):
    """Selects the member whose probability for its own answer was best placed nearby."""

    selection_method: SelectionMethod = "diff"
    formula: Annotated[
        Formula,
        Field(
            description="Divide by the weighted probability of the class at all neighbours, or "
            "(kuncheva) by the weights of the neighbours of that class."
        ),
    ] = "giacinto"
    random_state: Any = None

    def _measure(self) -> Measure:
        return Posterior(formula=self.formula)
