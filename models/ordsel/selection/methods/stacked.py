"""Stacked generalisation (Wolpert, 1992)."""

from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from sklearn.linear_model import LogisticRegression

from ordsel.core.arrays import Cube, Matrix
from ordsel.core.parallel import spread
from ordsel.core.splits import Splitter
from ordsel.core.training import Outline
from ordsel.frozen import Block
from ordsel.learners.fitting import fit_frozen
from ordsel.selection import Dsel, Seeded
from ordsel.selection.dsel import scores
from ordsel.selection.pool_estimator import PoolEstimator
from ordsel.selection.profiles import flattened
from ordsel.selection.static import Static


def _inputs(probabilities: Cube, X: Matrix, passthrough: bool) -> Matrix:
    profiles = flattened(probabilities)
    return np.hstack([profiles, X]) if passthrough else profiles


class Stack(Static):
    form = "stack"

    head: Block
    passthrough: bool
    locator: Block | None = None  # gives what is passed through, if the members read other columns

    def is_sound(self) -> bool:
        if not super().is_sound():
            return False
        width = _width(self.voters.shape.members, self.n_classes)
        own = self.n_features, 1, self.n_features
        reads, members, passed = own if self.locator is None else self.locator.shape
        fits = self.head.shape == (width + self.passthrough * passed, 1, self.n_classes)
        return fits and (reads, members) == own[:2]

    @cached_property
    def cost(self) -> float:
        return self.pool.cost + self.head.cost

    def combined(self, X: Matrix, probabilities: Cube) -> Matrix:
        if self.passthrough and self.locator is not None:
            X = self.locator(X)[:, 0]
        return self.head(_inputs(probabilities, X, self.passthrough))[:, 0]


def _width(members: int, classes: int) -> int:
    return members * (1 if classes == 2 else classes)


class StackedClassifier(Seeded, PoolEstimator, kind="stacked", kw_only=True):
    """A meta-classifier learns the class from the members' probabilities on the DSEL."""

    meta_classifier: Any = None
    passthrough: Annotated[bool, Field(description="It reads the features too.")] = False

    def meta_outline(self, dsel: Outline, members: int) -> Outline:
        """What the meta-classifier will be fitted on."""
        width = _width(members, len(dsel.class_counts)) + self.passthrough * dsel.n_features
        return Outline(dsel.class_counts, width)

    def assemble(self, pool: Block, dsel: Dsel, splitter: Splitter) -> Stack:
        learner = self.meta_classifier
        if learner is None:
            learner = LogisticRegression(max_iter=1000)
        X = _inputs(dsel.probabilities, dsel.points.points, self.passthrough)
        (head,) = spread([partial(fit_frozen, learner, X, splitter, dsel.n_classes)])
        return Stack.over(
            pool,
            competences=scores(dsel, "accuracy"),
            selected=np.ones(dsel.n_members, bool),
            head=head,
            passthrough=self.passthrough,
        )
