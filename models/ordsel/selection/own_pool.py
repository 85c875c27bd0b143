"""The caller's own classifiers, once fitted. They are asked what their frozen forms cannot take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ordsel.core.arrays import Cube, Flags, Indices, Matrix
from ordsel.core.validation import column_names
from ordsel.frozen import Block, Opaque, freeze, pool_of
from ordsel.frozen.freeze import form_of_part
from ordsel.frozen.inputs import Inputs, inside
from ordsel.frozen.opaque import ask, named
from ordsel.selection.frames import Rows
from ordsel.selection.pools import answers_of
from ordsel.selection.static import subset


class FittedMember(NamedTuple):
    learner: Any
    classes: Indices  # the position of each of its own among the pool's
    features: Indices | None = None  # its random subspace

    def ask(self, table: Any) -> Matrix:
        return ask_in_kind(self.learner, table, self.features)

    def freeze(self, rows: Rows, n_classes: int) -> Block:
        width = rows.points.shape[1]
        if rows.encoded:
            block: Block = Opaque(learner=self.learner, n_features=width)
        elif self.features is None or np.array_equal(self.features, np.arange(width)):
            block = freeze(self.learner, rows.points, rows.table)
        else:
            block = freeze(self.learner, rows.points[:, self.features], rows.table)
            block = block.reading(self.features, width)
        return block.widened(self.classes, n_classes)

    def block_for(self, inputs: Inputs, n_classes: int) -> Block:
        return form_of_part(self.learner, inputs, self.features).widened(self.classes, n_classes)


def ask_in_kind(learner: Any, table: Any, features: Indices | None) -> Matrix:
    """A learner's probabilities for the table as an array or a frame, whichever it learnt from."""
    if features is not None:
        table = np.asarray(table)[:, features]
    elif hasattr(learner, "n_features_in_") and not hasattr(learner, "feature_names_in_"):
        table = table if column_names(table) is None else np.asarray(table)
    return ask(learner, named(learner, table))


def learnt_from(learner: Any, rows: Rows) -> Any:
    """What an unfitted member is given. A pipeline may pick its columns by name or type."""
    piped = any(isinstance(part, Pipeline) for part in [learner, *learner.get_params().values()])
    return rows.points if rows.plain.all() and not piped else rows.table


@dataclass(frozen=True)
class OwnPool:
    members: list[FittedMember]
    block: Block
    frozen: Flags

    @classmethod
    def of(cls, member: FittedMember, block: Block) -> Self:
        frozen = not any(isinstance(part, Opaque) for part in block.parts())
        return cls([member], block, np.array([frozen]))

    @classmethod
    def joined(cls, pools: Sequence[Self]) -> Self:
        return cls(
            [member for pool in pools for member in pool.members],
            pool_of([pool.block for pool in pools]),
            np.concatenate([pool.frozen for pool in pools]),
        )

    def block_for(self, inputs: Inputs) -> Block:
        """All members frozen for an export, in which they read the caller's own columns."""
        blocks = []
        for i, member in enumerate(self.members):
            with inside(f"member {i}", member.learner):
                blocks.append(member.block_for(inputs, self.block.shape.width))
        return pool_of(blocks)

    def block_takes(self, rows: Rows) -> bool:
        """Whether the points say all that the members need to know."""
        return bool(rows.plain.all() and (self.frozen.all() or rows.table is rows.points))

    def __call__(self, rows: Rows) -> Cube:
        """Rows x members x classes. How a member is asked about a row depends on no other row."""
        if self.frozen.all() and rows.plain.all():
            return answers_of(self.block, rows.points)
        out = np.zeros((len(rows.points), *self.block.shape[1:]))
        if self.frozen.any() and rows.plain.any():
            out[np.ix_(rows.plain, self.frozen)] = answers_of(self._frozen, rows.points[rows.plain])
        others = np.flatnonzero(~rows.plain)
        table = _safe_indexing(rows.table, others) if len(others) else None
        for i, member in enumerate(self.members):
            if not self.frozen[i]:
                out[:, i, member.classes] = member.ask(rows.table)
            elif len(others):
                out[others[:, None], i, member.classes] = member.ask(table)
        return out

    @cached_property
    def _frozen(self) -> Block:
        return subset(self.block, self.frozen)
