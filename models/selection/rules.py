"""Selection rules: from competences to the members that answer."""

from abc import abstractmethod
from typing import Literal

from pydantic import Field

from models.arrays import Mask, Matrix
from models.kernels.selection import all_unless_one, near_best, pick_one
from models.plain import Plain

Scheme = Literal["best", "random", "all", "diff"]
Fallback = Literal["vote", "random"]


class Rule(Plain):
    @abstractmethod
    def __call__(self, competences: Matrix, allowed: Mask) -> Mask:
        """Rows x members: at least one member in each row, and only allowed ones."""


class MostCompetent(Rule):
    """A "random" draw is a hash of the row's competences and the seed, so it repeats."""

    form = "most_competent"

    selection_method: Scheme
    diff_thresh: float = Field(ge=0)
    diff_fallback: Fallback
    seed: int = Field(ge=0, lt=2**63)

    def __call__(self, competences: Matrix, allowed: Mask) -> Mask:
        scheme = self.selection_method
        near = near_best(competences, allowed, self.diff_thresh if scheme == "diff" else 0.0)
        if scheme == "all":
            return near
        if scheme == "diff" and self.diff_fallback == "vote":
            return all_unless_one(near, allowed)
        return pick_one(near, competences, -1 if scheme == "best" else self.seed)
