"""What the fitted ordinal methods share."""

from abc import abstractmethod
from collections.abc import Collection

import numpy as np

from ordsel.core.arrays import Indices, Matrix, within
from ordsel.frozen import Block
from ordsel.frozen.predictor import Answer, Predictor
from ordsel.kernels.cuts import rescale


def cumulative(probabilities: Matrix) -> Matrix:
    """Running sums that never pass 1 and end exactly there."""
    sums = probabilities.cumsum(axis=1)
    return np.asarray(sums / sums[:, -1:])


class OrdinalPredictor(Predictor):
    """Scores the classes that had training rows; the others keep their place, with 0."""

    present: Indices

    @abstractmethod
    def scores(self, X: Matrix) -> Matrix:
        """Rows x present classes: the rule's raw values, which are never negative."""

    def is_sound(self) -> bool:
        rising = bool((self.present[:-1] < self.present[1:]).all())
        return self.present.size > 1 and rising and within(self.present, self.n_classes)

    def split_classes(self) -> list[dict[str, list[int]]]:
        """The classes on either side of each cut."""
        present = self.present.tolist()
        return [{"lower": present[:i], "upper": present[i:]} for i in range(1, len(present))]

    @property
    def outputs(self) -> tuple[str, ...]:
        return "probabilities", "cumulative", "scores"

    def answer(self, X: Matrix, outputs: Collection[str]) -> Answer:
        return self.complete(self.scores(X), outputs)

    def complete(self, scores: Matrix, outputs: Collection[str]) -> Answer:
        """It takes the `scores` over."""
        if len(self.present) < self.n_classes:
            scores, some = np.zeros((len(scores), self.n_classes)), scores
            scores[:, self.present] = some
        answer = {"scores": scores.copy()} if "scores" in outputs else {}
        rescale(scores)
        if "probabilities" in outputs:
            answer["probabilities"] = scores
        if "cumulative" in outputs:
            answer["cumulative"] = cumulative(scores)
        return answer


class Blended(OrdinalPredictor):
    form = "blended"

    average: Block

    def is_sound(self) -> bool:
        return super().is_sound() and self.average.shape == (self.n_features, 1, len(self.present))

    def scores(self, X: Matrix) -> Matrix:
        return self.average(X)[:, 0]
