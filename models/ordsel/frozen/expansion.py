"""Support vector machines as kernel expansions."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from ordsel.core.arrays import Cube, Indices, Matrix, Vector, slices
from ordsel.core.validation import dense
from ordsel.frozen.block import Block, Shape
from ordsel.frozen.networks import Layer
from ordsel.kernels.dense import duel_scores, squared_distances
from ordsel.kernels.networks import exponentiate

# Similarities held at a time, so that they stay in the cache however many rows come.
TILE = 1 << 15


class Expansion(Block):
    """The SVM's `decision_function`, or its prediction for a regressor. See `duel_scores`."""

    form = "expansion"

    vectors: Matrix  # features x support vectors
    duals: Matrix  # support vectors x (classes - 1)
    starts: Indices
    bias: Vector
    kernel: Literal["rbf", "linear", "poly", "sigmoid"]
    gamma: float
    coef0: float
    degree: int

    def is_sound(self) -> bool:
        classes = len(self.starts) - 1
        edges = np.concatenate([[0], self.starts, [len(self.duals)]])
        return (
            classes > 1
            and self.duals.shape == (self.vectors.shape[1], classes - 1)
            and len(self.bias) == classes * (classes - 1) // 2
            and bool((edges[:-1] <= edges[1:]).all())
        )

    @cached_property
    def shape(self) -> Shape:
        classes = len(self.starts) - 1
        return Shape(len(self.vectors), 1, classes if classes > 2 else 1)

    @cached_property
    def cost(self) -> float:
        return float(self.vectors.size * 7e-11 + self.duals.size * 1e-9 + len(self.duals) * 1e-9)

    def __call__(self, X: Matrix) -> Cube:
        out = np.empty((len(X), 1, self.shape.width))
        for rows in slices(len(X), TILE // max(len(self.duals), 1)):
            scores = duel_scores(self._similarity(X[rows]), self.duals, self.starts, self.bias)
            out[rows, 0] = scores[:, : self.shape.width]
        return out

    @cached_property
    def _products(self) -> Layer:
        return Layer.product(self.vectors)

    def _similarity(self, X: Matrix) -> Matrix:
        if self.kernel == "rbf" or not len(self.duals):  # a layer needs an output
            distances = squared_distances(X, self.vectors)
            distances *= -self.gamma
            exponentiate(distances.ravel())
            return distances
        products = self._products(X)[:, 0]
        if self.kernel == "linear":
            return products
        products = self.gamma * products + self.coef0
        if self.kernel == "sigmoid":
            return np.tanh(products)
        limit = 1e100 ** (1 / max(self.degree, 1))
        return np.asarray(products.clip(-limit, limit) ** self.degree)


def from_svm(model: Any) -> Expansion | None:
    if model.kernel not in ("rbf", "linear", "poly", "sigmoid"):
        return None
    vectors = model.support_vectors_.shape[0]
    counts = model.n_support_ if hasattr(model, "classes_") else [vectors, 0]
    return Expansion(
        vectors=dense(model.support_vectors_).T,
        duals=dense(model.dual_coef_).T,
        starts=np.cumsum([0, *counts]),
        bias=model.intercept_,
        kernel=model.kernel,
        gamma=model._gamma,  # the value that "scale" stood for has no public name
        coef0=model.coef0,
        degree=model.degree,
    )
