"""Fitted threshold models: one score for each row, and thresholds that cut it into classes."""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ordsel.core.arrays import Matrix, Vector
from ordsel.frozen import Block, Layer
from ordsel.frozen.ordinal import OrdinalPredictor
from ordsel.kernels import kernel

Link = Literal["logit", "probit"]


@kernel
def _steps(latent: Vector, thresholds: Vector, probit: bool) -> Matrix:
    """The steps of P(class <= i) = F(thresholds[i] - latent), for the logistic or normal F.

    The odds against one cut are a fixed multiple of those against the next, which spares all
    exponentials of a row but the first.
    """
    cuts = len(thresholds)
    ratios = np.ones(cuts)
    for cut in range(1, cuts):
        ratios[cut] = math.exp(thresholds[cut - 1] - thresholds[cut])
    out = np.empty((len(latent), cuts + 1))
    for row in range(len(latent)):
        below, odds = 0.0, np.inf
        for cut in range(cuts):
            excess = latent[row] - thresholds[cut]
            if probit:
                cumulative = math.erfc(excess * math.sqrt(0.5)) / 2
            else:
                odds = odds * ratios[cut] if odds < 1e100 else math.exp(excess)
                cumulative = 1 / (1 + odds)
            cumulative = cumulative if cumulative > below else below
            out[row, cut], below = cumulative - below, cumulative
        out[row, cuts] = 1 - below
    return out


class Thresholds(OrdinalPredictor):
    thresholds: Vector
    link: Link

    def is_sound(self) -> bool:
        thresholds = self.thresholds
        return (
            super().is_sound()
            and len(thresholds) == len(self.present) - 1
            and bool(np.isfinite(thresholds).all() and (thresholds[:-1] <= thresholds[1:]).all())
        )

    def describe(self) -> dict[str, Any]:
        return {"cuts": self.split_classes(), "thresholds": self.thresholds.tolist()}


class LinearThresholds(Thresholds):
    """P(class <= i) = F(thresholds[i] - X @ coefficients)."""

    form = "linear_thresholds"

    coefficients: Vector

    def is_sound(self) -> bool:
        fits = len(self.coefficients) == self.n_features
        return super().is_sound() and fits and bool(np.isfinite(self.coefficients).all())

    @cached_property
    def cost(self) -> float:
        return self.n_features * 5e-10 + self.n_classes * (2e-8 if self.link == "probit" else 2e-9)

    @cached_property
    def _latent(self) -> Layer:
        return Layer.product(self.coefficients[:, None])

    def scores(self, X: Matrix) -> Matrix:
        return self.steps(self._latent(X).ravel())

    def steps(self, latent: Vector) -> Matrix:
        return _steps(latent, self.thresholds, self.link == "probit")

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "coefficients": self.coefficients.tolist()}


class RegressorThresholds(Thresholds):
    """P(class <= i) = F((thresholds[i] - the regressor's prediction) / noise)."""

    form = "regressor_thresholds"

    regressor: Block
    noise: float = Field(gt=0, allow_inf_nan=False)

    def is_sound(self) -> bool:
        return super().is_sound() and self.regressor.shape == (self.n_features, 1, 1)

    def scores(self, X: Matrix) -> Matrix:
        latent = self.regressor(X).ravel() / self.noise
        return _steps(latent, self.thresholds / self.noise, self.link == "probit")

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "noise": self.noise}
