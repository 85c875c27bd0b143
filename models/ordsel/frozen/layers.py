"""Linear models, multilayer perceptrons, scalers and Gaussian naive Bayes."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import expit

from ordsel.core.arrays import Cube, Matrix, Vector
from ordsel.core.validation import dense
from ordsel.frozen.block import Block, Chain, Columnwise, Link, Shape, linked
from ordsel.frozen.inputs import Inputs, Unfrozen
from ordsel.kernels.affine import affine
from ordsel.kernels.dense import gaussian_scores

Activation = Literal["identity", "relu", "tanh", "logistic", "sigmoid_shares"]


def _sigmoid_shares(scores: Matrix) -> Matrix:
    sigmoids = expit(scores) + 1e-300
    return np.asarray(sigmoids / sigmoids.sum(axis=1, keepdims=True))


_ACTIVATIONS: dict[Activation, Callable[[Matrix], Matrix]] = {
    "identity": lambda scores: scores,
    "relu": lambda scores: np.maximum(scores, 0, out=scores),
    "tanh": np.tanh,
    "logistic": expit,
    "sigmoid_shares": _sigmoid_shares,
}


class Layer(Block):
    """link(activation(X @ weights + bias))."""

    form = "layer"

    weights: Matrix
    bias: Vector
    activation: Activation = "identity"
    link: Link = "identity"
    members: int = 1

    @classmethod
    def classifier(cls, weights: Matrix, bias: Vector) -> Self:
        """A softmax layer. A single score is the second of two, the first being 0."""
        if len(bias) == 1:
            weights, bias = np.pad(weights, [(0, 0), (1, 0)]), np.pad(bias, (1, 0))
        return cls(weights=weights, bias=bias, link="softmax")

    @classmethod
    def constant(cls, values: Vector, n_features: int) -> Self:
        return cls(weights=np.zeros((n_features, len(values))), bias=values)

    def is_sound(self) -> bool:
        outputs = len(self.bias)
        return self.weights.shape[1] == outputs >= self.members > 0 and not outputs % self.members

    @cached_property
    def shape(self) -> Shape:
        return Shape(len(self.weights), self.members, len(self.bias) // self.members)

    @cached_property
    def cost(self) -> float:
        return float(self.weights.size * 2e-10 + len(self.bias) * 8e-9)

    def __call__(self, X: Matrix) -> Cube:
        scores = _ACTIVATIONS[self.activation](affine(X, self.weights, self.bias))
        return linked(scores, self.members, self.link)

    @property
    def merge_key(self) -> Hashable:
        if self.activation != "identity":
            return id(self)
        return self.shape.features, self.shape.width, self.link

    @classmethod
    def merge(cls, blocks: Sequence[Self]) -> Block:
        if blocks[0].activation != "identity":
            return super().merge(blocks)
        return cls(
            weights=np.hstack([block.weights for block in blocks]),
            bias=np.hstack([block.bias for block in blocks]),
            link=blocks[0].link,
            members=sum(block.members for block in blocks),
        )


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
    steps: list[Block] = [Layer(weights=w, bias=b, activation=model.activation) for w, b in hidden]
    last = Layer.classifier if hasattr(model, "classes_") else Layer
    return Chain(steps=[*steps, last(weights=weights, bias=bias)])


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
