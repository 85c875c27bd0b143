"""scikit-learn's scalers. Each computes as its source does, since trees may split on a last bit."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import boxcox, ndtri
from scipy.stats import yeojohnson

from ordsel.core.arrays import Matrix, Vector
from ordsel.frozen.block import Block, Chain, Columnwise
from ordsel.frozen.layers import Scaler, from_scaler
from ordsel.frozen.networks import Layer
from ordsel.frozen.opaque import named
from ordsel.kernels.encoding import LARGEST

# `QuantileTransformer` keeps this far from 0 and 1, where the normal quantile is infinite.
_EDGE = 1e-7


class Stretch(Columnwise):
    """X * scale + offset, kept from `low` to `high`."""

    form = "stretch"

    scale: Vector
    offset: Vector
    low: float = -LARGEST
    high: float = LARGEST

    def is_sound(self) -> bool:
        return len(self.scale) == len(self.offset) and self.low <= self.high

    def __len__(self) -> int:
        return len(self.scale)

    def transform(self, X: Matrix) -> Matrix:
        return np.asarray((X * self.scale + self.offset).clip(self.low, self.high))


class UnitNorm(Columnwise):
    """Each row over its norm."""

    form = "unit_norm"

    n_features: int = Field(ge=1)
    norm: Literal["l1", "l2", "max"]

    def __len__(self) -> int:
        return self.n_features

    def transform(self, X: Matrix) -> Matrix:
        order = {"l1": 1, "l2": 2, "max": np.inf}[self.norm]
        norms = np.linalg.norm(X, order, axis=1, keepdims=True)
        return np.asarray(X / np.where(norms < 10 * np.finfo(float).eps, 1, norms))


class Power(Columnwise):
    """Outside the domain of Box-Cox a value is missing. With lambda 0, it is the logarithm."""

    form = "power"

    lambdas: Vector
    method: Literal["yeo-johnson", "box-cox"]

    def __len__(self) -> int:
        return len(self.lambdas)

    @cached_property
    def cost(self) -> float:
        return len(self) * 5e-8

    def transform(self, X: Matrix) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.method == "box-cox":
                X = boxcox(X, self.lambdas)
            else:
                X = np.column_stack([*map(yeojohnson, X.T, self.lambdas, strict=True)])
        return X.clip(-LARGEST, LARGEST)


class Quantiles(Columnwise):
    """Each value's level among the `quantiles`, or the normal quantile of that level."""

    form = "quantiles"

    quantiles: Matrix  # features x levels
    levels: Vector
    normal: bool

    def is_sound(self) -> bool:
        return self.quantiles.shape[1] == len(self.levels) > 0

    def __len__(self) -> int:
        return len(self.quantiles)

    @cached_property
    def cost(self) -> float:
        return len(self) * 1e-7

    def transform(self, X: Matrix) -> Matrix:
        # From both sides, so that a value which fills several levels gets their middle.
        columns = [
            np.interp(x, q, self.levels) - np.interp(-x, -q[::-1], -self.levels[::-1])
            for x, q in zip(X.T, self.quantiles, strict=True)
        ]
        levels, least, most = np.column_stack(columns) / 2, *self.quantiles[:, [0, -1]].T
        if not self.normal:
            return np.where(least == X, 0, np.where(most == X, 1, levels))
        levels = np.where(least > X - _EDGE, 0, np.where(most < X + _EDGE, 1, levels))
        edge = _EDGE - np.spacing(1)
        return np.asarray(ndtri(levels.clip(edge, 1 - edge)))


class Float32(Columnwise):
    """Rounds as a step does that computes in float32."""

    form = "float32"

    n_features: int = Field(ge=1)

    def __len__(self) -> int:
        return self.n_features

    def transform(self, X: Matrix) -> Matrix:
        most = np.finfo(np.float32).max
        return X.clip(-most, most).astype(np.float32).astype(np.float64)


def in_float32(block: Block, scaler: Any) -> Block | None:
    """The block rounded after each operation, if that gives the scaler's every bit."""
    zeros, rounding = np.zeros(block.shape.features), Float32(n_features=block.shape.features)
    forms: list[tuple[Block, Block]]
    if isinstance(block, Stretch):
        forms = [(Stretch(scale=block.scale, offset=zeros), block.but(scale=zeros + 1))]
        rows = (np.linspace(-2, 2, 99)[:, None] - block.offset) / block.scale
    elif isinstance(block, Scaler):
        # Some scalers round their own numbers first, and some do not.
        both = np.array([block.mean, block.scale])
        forms = [
            (Scaler(mean=mean, scale=zeros + 1), Scaler(mean=zeros, scale=scale))
            for mean, scale in (both, rounding.transform(both))
        ]
        rows = np.linspace(-2, 2, 99)[:, None] * block.scale + block.mean
    else:
        return None
    expected = np.asarray(scaler.transform(named(scaler, rows.astype(np.float32))))
    chains = (Chain(steps=[rounding, one, rounding, other, rounding]) for one, other in forms)
    return next((one for one in chains if np.array_equal(one(rows)[:, 0], expected)), None)


def logits(classes: int) -> Chain:
    """log(p) - log(1 - p) for each class, or for the second of two, kept finite."""
    picks = np.eye(classes)[:, int(classes == 2) :]
    count, edge = picks.shape[1], np.finfo(float).eps
    zeros = np.zeros(2 * count)
    return Chain(
        steps=[
            Layer(weights=np.hstack([picks, -picks]), bias=np.repeat([0.0, 1.0], count)),
            Stretch(scale=zeros + 1, offset=zeros, low=edge, high=1 - edge),
            Power(lambdas=zeros, method="box-cox"),
            Layer(weights=np.vstack([np.eye(count), -np.eye(count)]), bias=np.zeros(count)),
        ]
    )


def from_min_max(scaler: Any) -> Stretch:
    low, high = scaler.feature_range if scaler.clip else (-LARGEST, LARGEST)
    return Stretch(scale=scaler.scale_, offset=scaler.min_, low=low, high=high)


def from_max_abs(scaler: Any) -> Block:
    zeros = np.zeros(len(scaler.scale_))
    scaled = Scaler(mean=zeros, scale=scaler.scale_)
    if not getattr(scaler, "clip", False):
        return scaled
    return Chain(steps=[scaled, Stretch(scale=zeros + 1, offset=zeros, low=-1, high=1)])


def from_robust(scaler: Any) -> Scaler:
    ones = np.ones(scaler.n_features_in_)
    return Scaler(
        mean=scaler.center_ if scaler.with_centering else 0 * ones,
        scale=scaler.scale_ if scaler.with_scaling else ones,
    )


def from_normalizer(scaler: Any) -> UnitNorm:
    return UnitNorm(n_features=scaler.n_features_in_, norm=scaler.norm)


def from_power(scaler: Any) -> Block:
    power = Power(lambdas=scaler.lambdas_, method=scaler.method)
    return Chain(steps=[power, from_scaler(scaler._scaler)]) if scaler.standardize else power


def from_quantiles(scaler: Any) -> Quantiles:
    normal = scaler.output_distribution == "normal"
    return Quantiles(quantiles=scaler.quantiles_.T, levels=scaler.references_, normal=normal)


def from_pca(pca: Any) -> Layer:
    spread = np.sqrt(pca.explained_variance_).clip(np.finfo(float).eps) if pca.whiten else 1
    weights = pca.components_.T / spread
    return Layer(weights=weights, bias=-pca.mean_ @ weights)
