"""The best single member: the baseline for methods that select one."""

from dataclasses import dataclass

import numpy as np

from models.frozen import Block
from models.selection.base import PoolEstimator
from models.selection.dsel import Dsel
from models.selection.estimator import Seeded
from models.selection.scores import Scoring, scores
from models.selection.static import Static


@dataclass(eq=False, repr=False, kw_only=True)
class SingleBest(Seeded, PoolEstimator):
    """The member that scores best on the DSEL answers every row."""

    scoring: Scoring = "accuracy"

    def assemble(self, pool: Block, dsel: Dsel, seed: int) -> Static:
        competences = scores(dsel, self.scoring)
        return Static(
            n_features=pool.shape.features,
            n_classes=pool.shape.width,
            pool=pool,
            competences=competences,
            selected=np.arange(dsel.n_members) == competences.argmax(),
        )
