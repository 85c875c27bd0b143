"""Static selection (Ruta and Gabrys, 2005): the baseline for methods that select several."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from models.frozen import Block
from models.selection.base import PoolEstimator
from models.selection.dsel import Dsel
from models.selection.estimator import Seeded, SelectionMode, VotingRule
from models.selection.rules import Top
from models.selection.scores import Scoring, scores
from models.selection.static import Static
from models.training import Share


@dataclass(eq=False, repr=False, kw_only=True)
class StaticSelection(Seeded, PoolEstimator):
    """The members that score best on the DSEL vote on every row."""

    pct_classifiers: Annotated[Share, Field(description="The share of the pool that votes.")] = 0.5
    scoring: Scoring = "accuracy"
    mode: SelectionMode = "selection"
    voting: VotingRule = "hard"

    def assemble(self, pool: Block, dsel: Dsel, seed: int) -> Static:
        competences = scores(dsel, self.scoring)
        rule = Top(share=1 if self.mode == "weighting" else self.pct_classifiers)
        return Static(
            n_features=pool.shape.features,
            n_classes=pool.shape.width,
            pool=pool,
            competences=competences,
            selected=rule(competences[None], np.ones((1, dsel.n_members), bool))[0],
            weighted=self.mode != "selection",
            soft=self.voting == "soft",
        )
