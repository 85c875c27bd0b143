"""Temperature scaling with a bias for each class (Alexandari, Kundaje and Shrikumar, 2020).

Models with monotone constraints have their cumulative probabilities scaled instead.
"""

from collections.abc import Collection
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit

from ordsel.core.arrays import Flags, Indices, Mask, Matrix, Vector
from ordsel.core.errors import Refusal
from ordsel.core.schemas import Schema
from ordsel.core.storable import Storable
from ordsel.frozen.block import linked
from ordsel.frozen.ordinal import cumulative
from ordsel.frozen.predictor import Answer, Predictor

# Added before the logarithm, so that a tree's 0 can become a small chance.
FLOOR = 1e-4
# Normal priors on the log power and the biases: a few rows leave the probabilities as they are.
POWER_SD, BIAS_SD = 1.0, 0.3


class Scaling(Schema):
    """A calibration that is given, not learnt."""

    power: float = Field(ge=1e-4, le=1e4)
    bias: list[Annotated[float, Field(ge=-9, le=9)]] = Field(description="One for each class.")


class Calibration(Storable):
    """softmax(power * log(p + floor) + bias) over the classes that had training rows."""

    form = "calibration"

    power: float
    floor: float
    bias: Vector
    present: Flags

    @classmethod
    def fit(cls, y: Indices, probabilities: Matrix, weight: Vector | None, present: Flags) -> Self:
        logs, truth = cls._examples(y, probabilities[:, present], np.flatnonzero(present))
        weight = np.ones(len(y)) if weight is None else weight / weight.mean()
        precision = np.array([POWER_SD, *[BIAS_SD] * logs.shape[1]]) ** -2

        def loss(parameters: Vector) -> tuple[float, Vector]:
            scores = np.exp(parameters[0]) * logs
            losses, slopes = cls._losses(scores + parameters[1:], truth)
            errors = slopes * weight[:, None]
            gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
            prior = precision * parameters
            return prior @ parameters / 2 + weight @ losses, gradient + prior

        start = np.zeros(len(precision))
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-9, 9)] * len(start)).x
        bias = np.zeros(len(present))
        bias[np.flatnonzero(present)[: logs.shape[1]]] = best[1:]
        return cls(power=float(np.exp(best[0])), floor=FLOOR, bias=bias, present=present)

    @staticmethod
    def _examples(y: Indices, probabilities: Matrix, classes: Indices) -> tuple[Matrix, Mask]:
        """What the power multiplies, and the truth that the results are to match."""
        return np.log(probabilities + FLOOR), y[:, None] == classes

    @staticmethod
    def _losses(scores: Matrix, truth: Mask) -> tuple[Vector, Matrix]:
        """Each row's loss, and its slopes by the scores."""
        fitted = log_softmax(scores, axis=1)
        return -fitted[truth], np.exp(fitted) - truth

    @classmethod
    def of(cls, scaling: Scaling, present: Flags) -> Self:
        if len(scaling.bias) != len(present):
            raise Refusal(f"calibrate needs a bias for each of the {len(present)} classes.")
        return cls(power=scaling.power, floor=FLOOR, bias=np.array(scaling.bias), present=present)

    @property
    def scaling(self) -> Scaling:
        return Scaling(power=self.power, bias=self.bias.tolist())

    def is_sound(self) -> bool:
        return len(self.bias) == len(self.present) and bool(self.present.any()) and self.floor > 0

    def __call__(self, probabilities: Matrix) -> Matrix:
        scores = self.power * np.log(probabilities + self.floor) + self.bias
        return linked(np.where(self.present, scores, -np.inf), 1, "softmax")[:, 0]


class CumulativeCalibration(Calibration):
    """logistic(power * logit(F) + bias) for each cumulative probability F but the last.

    No result falls when an F rises, so constraints survive it. They do not survive a softmax, in
    which a class with a large bias draws from both of its neighbours.
    """

    form = "cumulative_calibration"

    @staticmethod
    def _examples(y: Indices, probabilities: Matrix, classes: Indices) -> tuple[Matrix, Mask]:
        return _log_odds(probabilities, FLOOR), y[:, None] <= classes[:-1]

    @staticmethod
    def _losses(scores: Matrix, truth: Mask) -> tuple[Vector, Matrix]:
        return -log_expit(np.where(truth, scores, -scores)).sum(axis=1), expit(scores) - truth

    def __call__(self, probabilities: Matrix) -> Matrix:
        odds = _log_odds(probabilities[:, self.present], self.floor)
        below = expit(self.power * odds + self.bias[self.present][:-1])
        # Biases can make two cuts cross. The floor leaves the class between them a small chance.
        steps = np.diff(np.maximum.accumulate(below, axis=1), prepend=0, append=1)
        calibrated = np.zeros_like(probabilities)
        calibrated[:, self.present] = _floored(steps, self.floor)
        return calibrated


def _floored(probabilities: Matrix, floor: float) -> Matrix:
    return np.asarray((probabilities + floor) / (1 + floor * probabilities.shape[1]))


def _log_odds(probabilities: Matrix, floor: float) -> Matrix:
    return np.asarray(logit(_floored(probabilities, floor).cumsum(axis=1)[:, :-1]))


class Recalibrated(Predictor):
    """Another predictor, with `probabilities` and `cumulative` calibrated."""

    form = "recalibrated"

    predictor: Predictor
    calibration: Calibration

    @classmethod
    def of(cls, predictor: Predictor, calibration: Calibration) -> Self:
        shape = {"n_features": predictor.n_features, "n_classes": predictor.n_classes}
        return cls(predictor=predictor, calibration=calibration, **shape)

    def is_sound(self) -> bool:
        classes = {self.n_classes, self.predictor.n_classes, len(self.calibration.bias)}
        return len(classes) == 1 and self.n_features == self.predictor.n_features

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.predictor.outputs

    @property
    def cost(self) -> float:
        return self.predictor.cost

    def describe(self) -> dict[str, Any]:
        return self.predictor.describe()

    def answer(self, X: Matrix, outputs: Collection[str]) -> Answer:
        needed = {"probabilities" if name == "cumulative" else name for name in outputs}
        answer = self.predictor.answer(X, needed)
        if "probabilities" in needed:
            answer["probabilities"] = self.calibration(answer["probabilities"])
        if "cumulative" in outputs:
            answer["cumulative"] = cumulative(answer["probabilities"])
        return {name: answer[name] for name in outputs}
