"""A fitted selection model: region, competence, pruning, hardness, selection, answer."""

from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from ordsel.core.arrays import Cube, IndexMatrix, Mask, Matrix
from ordsel.core.storable import Storable
from ordsel.frozen import Block
from ordsel.frozen.knn import class_shares
from ordsel.frozen.predictor import ROUTES, Answer, Predictor
from ordsel.kernels.selection import above, frienemies, vote
from ordsel.selection.dsel import Dsel
from ordsel.selection.query import Query
from ordsel.selection.rules import Rule
from ordsel.selection.search import Search, Space

Mode = Literal["selection", "weighting", "hybrid"]
Voting = Literal["hard", "soft"]

_NEEDS_SELECTION = frozenset({"probabilities", "competences", "selected", "route"})


class Measure(Storable):
    @abstractmethod
    def __call__(self, query: Query) -> Matrix:
        """Rows x members: how competent each member is for each row."""

    @property
    def weighs_by_distance(self) -> bool:
        """If so, the competences show how far a row is from the DSEL's, and so where those are."""
        return False

    def suits(self, dsel: Dsel, k: int) -> bool:
        """Whether this measure's own arrays agree with the DSEL and the size of the region."""
        return True

    def cost(self, dsel: Dsel) -> float:
        """Rough seconds per row, beyond the search and one pass over the region."""
        return 0.0

    def neighbours(self, query: Query) -> tuple[IndexMatrix, Matrix]:
        """The region that a reply shows, and its distances."""
        return query.region, query.distances


class Selector(Predictor):
    form = "selector"

    pool: Block
    dsel: Dsel
    measure: Measure
    rule: Rule
    k: int = Field(ge=1)
    safe_k: int = Field(ge=1)
    prune: bool
    hardness: float = Field(ge=0, le=1)  # the neighbours answer rows that are easier than this
    mode: Mode = "selection"
    voting: Voting = "hard"
    space: Space = Field(default_factory=Space)
    locator: Block | None = None  # gives a row's point, if the members read other columns

    def is_sound(self) -> bool:
        dsel = self.dsel
        located = (
            (self.n_features, 1, self.n_features) if self.locator is None else self.locator.shape
        )
        return (
            self.pool.shape == (self.n_features, dsel.n_members, self.n_classes)
            and located == (self.n_features, 1, dsel.points.n_features)
            and dsel.n_classes == self.n_classes
            and self.n_classes < 2**15
            and max(self.k, self.safe_k) <= len(dsel)
            and self.space.suits(dsel)
            and self.measure.suits(dsel, self.k)
            and self.rule.suits(dsel)
        )

    @property
    def outputs(self) -> tuple[str, ...]:
        return (
            *("probabilities", "competences", "selected", "route"),
            *("member_labels", "neighbours", "distances"),
        )

    @cached_property
    def cost(self) -> float:
        region = self.dsel.points.cost + self.pool.shape.members * self.k * 2e-9
        method = self.measure.cost(self.dsel) + self.rule.cost(self.dsel, self.k)
        whitening = self.space.whitening.cost if self.space.whitening else 0
        locator = 0 if self.locator is None else self.locator.cost
        return self.pool.cost + locator + whitening + region + method

    @cached_property
    def search(self) -> Search:
        return Search(self.dsel, self.space)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.search.nbytes

    def query(self, X: Matrix) -> Query:
        return Query(X, self.pool, self.dsel, self.k, self.safe_k, self.search)

    def answer(self, X: Matrix, outputs: Collection[str]) -> Answer:
        if self.locator is None:
            return self.respond(self.query(X), outputs)
        return self.answer_from(self.locator(X)[:, 0], self.pool(X), outputs)

    def answer_from(self, X: Matrix, members: Cube, outputs: Collection[str]) -> Answer:
        """The answer, given the members' probabilities."""
        query = self.query(X)
        query.probabilities = members
        return self.respond(query, outputs)

    def respond(self, query: Query, outputs: Collection[str]) -> Answer:
        answer = {} if _NEEDS_SELECTION.isdisjoint(outputs) else self._select(query, outputs)
        if "member_labels" in outputs:
            answer["member_labels"] = query.labels
        if "neighbours" in outputs or "distances" in outputs:
            region, answer["distances"] = self.measure.neighbours(query)
            answer["neighbours"] = self.dsel.rows[region]
        return {name: answer[name] for name in outputs}

    def _select(self, query: Query, outputs: Collection[str]) -> Answer:
        competences = self.measure(query)
        if self.prune:
            allowed = frienemies(query.safe_region, self.dsel.classes, self.dsel.correct)
            competences = np.where(allowed, competences, 0)
        else:
            allowed = np.ones(competences.shape, bool)
        selected = self._voters(query, competences, allowed)
        answer = {"competences": competences, "selected": selected}
        if "probabilities" in outputs:
            weighted, soft = self.mode != "selection", self.voting == "soft"
            answer["probabilities"] = vote(
                selected, competences, query.probabilities, weighted, soft
            )
        if self.hardness:
            shares = class_shares(self.dsel.classes[query.closest], self.n_classes)
            outside = np.rint((1 - shares.max(axis=1)) * self.safe_k)
            easy = outside / self.safe_k < self.hardness
            selected[easy] = False
            if "probabilities" in outputs:
                answer["probabilities"][easy] = shares[easy]
        if "route" in outputs:
            answer["route"] = _ROUTE_BY_MEMBERS.take(selected.sum(axis=1), mode="clip")
        return answer

    def _voters(self, query: Query, competences: Matrix, allowed: Mask) -> Mask:
        if self.mode != "weighting":
            allowed = self.rule.choose(query, competences, allowed)
        return allowed if self.mode == "selection" else above(competences, allowed, 0.0)


_ROUTE_BY_MEMBERS = np.array([ROUTES.index(name) for name in ("neighbours", "selection", "vote")])
