"""Linear models, multilayer perceptrons, scalers and Gaussian naive Bayes."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from ordsel.core.arrays import Cube, Matrix, Vector
from ordsel.core.validation import dense
from ordsel.frozen.block import Block, Chain, Columnwise, Shape, linked
from ordsel.frozen.inputs import Inputs, Unfrozen
from ordsel.frozen.networks import Layer, Networks
from ordsel.kernels.dense import gaussian_scores


class Scaler(Columnwise):
    """(X - mean) / scale."""

    form = "scaler"

    mean: Vector
    scale: Vector

    def is_sound(self) -> bool:
        return len(self.mean) == len(self.scale)

    def __len__(self) -> int:
        return len(self.mean)

    def transform(self, X: Matrix) -> Matrix:
        return np.asarray((X - self.mean) / self.scale)


class Label(Block):
    """1 for the class with the highest score, and 0 for the others. A single score is a margin.

    With `duels`, only the whole part of a score counts: an SVM's duels won.
    """

    form = "label"

    n_scores: int = Field(ge=1)
    duels: bool = False

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.n_scores, 1, max(self.n_scores, 2))

    def __call__(self, X: Matrix) -> Cube:
        best = (
            X[:, 0] > 0 if self.n_scores == 1 else (X.round() if self.duels else X).argmax(axis=1)
        )
        return np.asarray(best[:, None, None] == np.arange(self.shape.width), np.float64)


def from_linear_scores(model: Any) -> Layer:
    """A linear regressor's prediction, or a linear classifier's `decision_function`."""
    weights = np.atleast_2d(dense(model.coef_)).T
    return Layer(weights=weights, bias=np.zeros(weights.shape[1]) + model.intercept_)


def from_linear_classifier(model: Any) -> Layer:
    scores = from_linear_scores(model)
    return Layer.classifier(scores.weights, scores.bias)


def from_mlp(model: Any) -> Block:
    *hidden, (weights, bias) = zip(model.coefs_, model.intercepts_, strict=True)
    steps = [Layer(weights=w, bias=b, activation=model.activation) for w, b in hidden]
    last = Layer.classifier if hasattr(model, "classes_") else Layer
    return Networks(networks=[[*steps, last(weights=weights, bias=bias)]])


def from_scaler(scaler: Any) -> Scaler:
    ones = np.ones(scaler.n_features_in_)
    return Scaler(
        mean=scaler.mean_ if scaler.with_mean else 0 * ones,
        scale=scaler.scale_ if scaler.with_std else ones,
    )


def from_dummy(model: Any, inputs: Inputs) -> Block:
    """It reads no column, so they may hold anything."""
    if model.strategy != "prior":
        raise Unfrozen('its strategy is not "prior"')
    constant = Layer.constant(model.class_prior_, len(inputs))
    return Chain(steps=[inputs.fill, constant]) if inputs.raw else constant


class Gaussians(Block):
    form = "gaussians"

    means: Matrix  # classes x features
    variances: Matrix
    bias: Vector

    def is_sound(self) -> bool:
        return self.means.shape == self.variances.shape and len(self.means) == len(self.bias)

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.means.shape[1], 1, len(self.means))

    @cached_property
    def cost(self) -> float:
        return float(self.means.size * 2e-9)

    def __call__(self, X: Matrix) -> Cube:
        return linked(gaussian_scores(X, self.means, self.variances, self.bias), 1, "softmax")


def from_naive_bayes(model: Any) -> Gaussians:
    with np.errstate(divide="ignore"):
        bias = np.log(model.class_prior_) - np.log(2 * np.pi * model.var_).sum(axis=1) / 2
    return Gaussians(means=model.theta_, variances=model.var_, bias=bias)
