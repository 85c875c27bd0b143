"""How the members of a pool do on labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordsel.core.arrays import Cube, Indices, Matrix, Vector, slices
from ordsel.evaluation.calibration import Recalibrated
from ordsel.evaluation.quality import Member
from ordsel.frozen import Average, Block, Chain
from ordsel.frozen.ordinal import Blended
from ordsel.frozen.predictor import Answer, Predictor, in_chunks
from ordsel.frozen.prepared import Prepared
from ordsel.kernels.dense import mix
from ordsel.kernels.selection import most_probable
from ordsel.selection.selector import Selector

# Members' probabilities held at once.
CHUNK_VALUES = 1 << 22


@dataclass(frozen=True)
class Answers:
    probabilities: Matrix
    # Of the pool's plain average.
    average: Matrix | None = None
    # The summed weight of the rows that each member got right, answered, and answered alone.
    counts: Matrix | None = None
    # The weight of the rows that some member got right, and of all rows.
    oracle: float = 0
    total: float = 0

    @classmethod
    def joined(cls, parts: Sequence[Answers]) -> Answers:
        probabilities = np.concatenate([part.probabilities for part in parts])
        counted = [(p.counts, p.oracle, p.total) for p in parts if p.counts is not None]
        if not counted:
            return cls(probabilities)
        average = np.concatenate([part.average for part in parts])
        counts, oracle, total = zip(*counted, strict=True)
        return cls(probabilities, average, np.sum(counts, axis=0), sum(oracle), sum(total))

    def member_fields(self, members: Any) -> dict[str, object]:
        """A `Quality`'s `members` and `oracle`. `members` is from the method's description."""
        if self.counts is None or not members:
            return {}
        pairs = enumerate(zip(members, self.counts.T / self.total, strict=True))
        return {
            "members": [
                Member(index=i, kind=one["kind"], accuracy=right, chosen=chosen, chosen_alone=alone)
                for i, (one, (right, chosen, alone)) in pairs
            ],
            "oracle": self.oracle / self.total,
        }


def answer_with_members(
    predictor: Predictor, X: Matrix, y: Indices, weight: Vector | None
) -> Answers:
    """The predictor's probabilities and, if it has a pool, how the members do."""
    if (pool := members_of(predictor)) is None:
        return Answers(predictor.predict(X)["probabilities"])

    def answer(rows: Matrix) -> Answer:
        own, each = _answer_and_members(predictor, rows)
        return own | {"members": most_probable(each), "average": each.mean(axis=1)}

    weight, parts = np.ones(len(y)) if weight is None else weight, []
    for rows in slices(len(y), CHUNK_VALUES // (pool.shape.members * pool.shape.width)):
        part = in_chunks(answer, X[rows], predictor.cost)
        right, chosen, w = part["members"] == y[rows, None], part["selected"], weight[rows]
        alone = chosen & (chosen.sum(axis=1, keepdims=True) == 1)
        sums = np.array([w @ right, w @ chosen, w @ alone]), w[right.any(axis=1)].sum(), w.sum()
        parts.append(Answers(part["probabilities"], part["average"], *sums))
    return Answers.joined(parts)


def _answer_and_members(predictor: Predictor, X: Matrix) -> tuple[Answer, Cube]:
    """The `probabilities` and `selected`, and the members' probabilities that they came from."""
    if isinstance(predictor, Recalibrated):
        answer, each = _answer_and_members(predictor.predictor, X)
        return answer | {"probabilities": predictor.calibration(answer["probabilities"])}, each
    if isinstance(predictor, Prepared):
        prepared = np.ascontiguousarray(predictor.steps(X)[:, 0])
        return _answer_and_members(predictor.predictor, prepared)
    pool, outputs = members_of(predictor), ("probabilities", "selected")
    assert pool is not None
    each = pool(X)
    if isinstance(predictor, Blended) and isinstance(predictor.average, Average):
        answer = predictor.complete(mix(each, predictor.average.weights), ("probabilities",))
        # It selects nobody: all its members always answer.
        return answer | {"selected": np.ones(each.shape[:2], bool)}, each
    if isinstance(predictor, Selector):
        points = X if predictor.locator is None else predictor.locator(X)[:, 0]
        return predictor.answer_from(points, each, outputs), each
    return predictor.answer(X, outputs), each


def members_of(predictor: Predictor) -> Block | None:
    if isinstance(predictor, Recalibrated):
        return members_of(predictor.predictor)
    if isinstance(predictor, Prepared):
        pool = members_of(predictor.predictor)
        return None if pool is None else Chain(steps=[predictor.steps, pool])
    if isinstance(predictor, Blended) and isinstance(predictor.average, Average):
        return predictor.average.pool
    return getattr(predictor, "pool", None) if "member_labels" in predictor.outputs else None
