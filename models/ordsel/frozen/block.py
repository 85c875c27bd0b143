"""The interface of a frozen learner, and the forms that are built from other forms."""

from abc import abstractmethod
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ordsel.core.arrays import Cube, Indices, Matrix, Vector, within
from ordsel.core.storable import Storable
from ordsel.kernels.dense import mix
from ordsel.kernels.networks import softmax

Link = Literal["identity", "softmax"]


class Shape(NamedTuple):
    features: int
    members: int
    width: int


class Costed(Storable):
    @cached_property
    def cost(self) -> float:
        """Rough seconds per row, to decide where work runs. By default, that of its fields."""
        values = (getattr(self, name) for name in type(self).model_fields)
        parts = (
            part for value in values for part in (value if isinstance(value, list) else [value])
        )
        return sum(part.cost for part in parts if isinstance(part, Costed))


class Block(Costed):
    """One or more frozen learners that read the same features and give `width` values each."""

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @abstractmethod
    def __call__(self, X: Matrix) -> Cube:
        """Rows x members x width: a classifier's probabilities, or a scorer's raw values."""

    @property
    def merge_key(self) -> Hashable:
        """Neighbours in a pool with equal `merge_key` are merged, to run in one call."""
        return id(self)

    @classmethod
    def merge(cls, blocks: Sequence[Self]) -> Block:
        return Pool(blocks=list(blocks))

    def reading(self, features: Indices, n_features: int) -> Block:
        """This block, fed with the given columns of a wider matrix."""
        return Chain(steps=[Columns(columns=features, n_features=n_features), self])

    def widened(self, columns: Indices, width: int) -> Block:
        """This block with its values put in the given columns, and 0 in the others."""
        if np.array_equal(columns, np.arange(width)):
            return self
        return Widened(block=self, columns=columns, width=width)


class Columnwise(Block):
    """A step that gives as many columns as it reads."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def transform(self, X: Matrix) -> Matrix: ...

    @cached_property
    def shape(self) -> Shape:
        return Shape(len(self), 1, len(self))

    @cached_property
    def cost(self) -> float:
        return len(self) * 3e-9

    def __call__(self, X: Matrix) -> Cube:
        return np.ascontiguousarray(self.transform(X))[:, None]


def linked(scores: Matrix, members: int, link: Link) -> Cube:
    """Split each row's scores by member, and apply the link."""
    cube = scores.reshape(len(scores), members, scores.shape[1] // members)
    if link == "softmax":
        softmax(cube)
    return cube


def pool_of(blocks: Sequence[Block]) -> Block:
    """The blocks' members side by side, in order."""
    runs = [list(run) for _, run in groupby(blocks, lambda block: (type(block), block.merge_key))]
    merged = [run[0].merge(run) if len(run) > 1 else run[0] for run in runs]
    return merged[0] if len(merged) == 1 else Pool(blocks=merged)


def agree(values: Collection[Any]) -> bool:
    return len(set(values)) == 1


class Pool(Block):
    form = "pool"

    blocks: list[Block]

    def is_sound(self) -> bool:
        return agree([(block.shape.features, block.shape.width) for block in self.blocks])

    @cached_property
    def shape(self) -> Shape:
        members = sum(block.shape.members for block in self.blocks)
        return self.blocks[0].shape._replace(members=members)

    def __call__(self, X: Matrix) -> Cube:
        return np.concatenate([block(X) for block in self.blocks], axis=1)


class Average(Block):
    """The weighted sum of a pool's members, as one member."""

    form = "average"

    pool: Block
    weights: Vector

    @classmethod
    def of(cls, blocks: Sequence[Block], weights: Sequence[float] | None = None) -> Self:
        shares = np.ones(len(blocks)) if weights is None else np.array(weights, float)
        return cls(pool=pool_of(blocks), weights=shares / shares.sum())

    def is_sound(self) -> bool:
        return len(self.weights) == self.pool.shape.members

    @cached_property
    def shape(self) -> Shape:
        return self.pool.shape._replace(members=1)

    def __call__(self, X: Matrix) -> Cube:
        return mix(self.pool(X), self.weights)[:, None]


class Widened(Block):
    """A learner that saw only some of the classes."""

    form = "widened"

    block: Block
    columns: Indices
    width: int

    def is_sound(self) -> bool:
        return len(self.columns) == self.block.shape.width and within(self.columns, self.width)

    @cached_property
    def shape(self) -> Shape:
        return self.block.shape._replace(width=self.width)

    def __call__(self, X: Matrix) -> Cube:
        out = np.zeros((len(X), self.shape.members, self.width))
        out[:, :, self.columns] = self.block(X)
        return out


class Chain(Block):
    """Steps that each read all the values of the one before."""

    form = "chain"

    steps: list[Block]

    def is_sound(self) -> bool:
        shapes = [step.shape for step in self.steps]
        gives = [shape.members * shape.width for shape in shapes[:-1]]
        return bool(shapes) and gives == [shape.features for shape in shapes[1:]]

    @cached_property
    def shape(self) -> Shape:
        return self.steps[-1].shape._replace(features=self.steps[0].shape.features)

    def __call__(self, X: Matrix) -> Cube:
        for step in self.steps:
            X = step(X.reshape(len(X), step.shape.features))
        return X

    @property
    def merge_key(self) -> Hashable:
        """Members that begin with the very same steps run those once."""
        return tuple(map(id, self.steps[:-1]))

    @classmethod
    def merge(cls, blocks: Sequence[Self]) -> Block:
        return cls(steps=[*blocks[0].steps[:-1], pool_of([block.steps[-1] for block in blocks])])


class Beside(Block):
    """Steps that read the same features, with their values side by side."""

    form = "beside"

    blocks: list[Block]

    def is_sound(self) -> bool:
        shapes = [block.shape for block in self.blocks]
        return agree([shape.features for shape in shapes]) and all(s.members == 1 for s in shapes)

    @cached_property
    def shape(self) -> Shape:
        return self.blocks[0].shape._replace(width=sum(one.shape.width for one in self.blocks))

    def __call__(self, X: Matrix) -> Cube:
        return np.concatenate([block(X) for block in self.blocks], axis=2)


class Columns(Block):
    """A subset of the features."""

    form = "columns"

    columns: Indices
    n_features: int

    def is_sound(self) -> bool:
        return within(self.columns, self.n_features)

    @property
    def keeps_all(self) -> bool:
        return np.array_equal(self.columns, np.arange(self.n_features))

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.n_features, 1, len(self.columns))

    @cached_property
    def cost(self) -> float:
        return len(self.columns) * 1e-9

    def __call__(self, X: Matrix) -> Cube:
        return X.take(self.columns, axis=1)[:, None]
