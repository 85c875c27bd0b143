"""Fixed weighted averages of several models' probabilities: what `auto` most often chooses."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from ordsel.core.arrays import Indices, Vector
from ordsel.core.errors import Refusal
from ordsel.core.parallel import spread
from ordsel.core.schemas import Schema
from ordsel.core.training import Outline, Training
from ordsel.frozen import Average, Block, Layer, pool_of
from ordsel.frozen.cascade import Cascade
from ordsel.frozen.ordinal import Blended
from ordsel.frozen.predictor import Predictor, PredictorBlock
from ordsel.learners.base import Count, Learner, check_size
from ordsel.learners.catalogue import LEARNERS, by_kind, default_pool
from ordsel.learners.fitting import fit_frozen, require_frozen
from ordsel.methods import ordinal
from ordsel.methods.base import Method
from ordsel.selection.static import Static

MAX_PARTS = 50


class Part(Schema):
    member: Annotated[Learner | Method, by_kind(LEARNERS)]
    weight: float = Field(1.0, ge=1e-9, le=1e9, description="Relative to the others.")
    rows: Count | None = Field(None, description="Fit on a stratified sample of this many rows.")
    quick: bool = Field(False, description="Whether it is in the blend that answers first.")

    def resolve(self, outline: Outline) -> Self:
        return self.model_copy(update={"member": self.member.resolve(self.sampled(outline))})

    def sampled(self, outline: Outline) -> Outline:
        if self.rows is None or self.rows >= outline.rows:
            return outline
        # Every class keeps a row, and the others are shared out in proportion.
        counts = np.array(outline.class_counts)
        first = np.sign(counts)
        others = (counts - first).cumsum()
        taken = others * max(self.rows - first.sum(), 0) // max(others[-1], 1)
        return replace(outline, class_counts=tuple((first + np.diff(taken, prepend=0)).tolist()))

    def fit(self, training: Training, order: Indices) -> Block:
        """Fit on the first `rows` of the rows in `order`."""
        sample = training.subset(order[: self.rows])
        if sample.weight is not None:
            # Or the weights' unit would set the strength of every penalty.
            sample = replace(sample, weight=sample.weight / sample.weight.mean())
        if (sample.y == sample.y[0]).all():
            # With groups or times a fold may hold one class, which no ordinal method takes.
            return Layer.constant(np.eye(sample.n_classes)[sample.y[0]], sample.X.shape[1])
        if isinstance(self.member, Method):
            return PredictorBlock(predictor=self.member.fit(sample))
        learner = self.member.build(sample.seed)
        return require_frozen(fit_frozen(learner, sample.X, sample.splitter, sample.n_classes))


class OrdinalPart(Part):
    member: Annotated[Learner | Method, by_kind([*LEARNERS, *ordinal.METHODS])]


class Blending(Method):
    part: ClassVar[type[Part]]

    of: Sequence[Part]
    margin: float | None = Field(
        None, ge=0, le=1, description="The lead at which the `quick` members answer a row alone."
    )

    @abstractmethod
    def blended(self, blocks: Sequence[Block]) -> Predictor:
        """This blend over its fitted members, none of which is quick."""

    def assemble(self, blocks: Sequence[Block]) -> Predictor:
        if self.margin is None:
            return self.blended(blocks)
        quick, weights = sum(part.quick for part in self.of), [part.weight for part in self.of]
        features, _, classes = blocks[0].shape
        return Cascade(
            n_features=features,
            n_classes=classes,
            quick=Average.of(blocks[:quick], weights[:quick]),
            slow=Average.of(blocks[quick:], weights[quick:]) if blocks[quick:] else None,
            margin=self.margin,
            ordered=self.family == "ordinal",
        )

    @property
    def shares(self) -> Vector:
        """Among the quick members, or among the others."""
        weights = np.array([part.weight for part in self.of])
        quick = np.array([part.quick for part in self.of])
        return np.asarray(weights / np.where(quick, weights[quick].sum(), weights[~quick].sum()))

    def resolve(self, outline: Outline) -> Self:
        parts = self.of or [self.part(member=learner) for learner in default_pool(outline)]
        quick = [part.quick for part in parts]
        quick_first = quick == sorted(quick, reverse=True)
        if not quick_first or (self.margin and all(quick)) or any(quick) == (self.margin is None):
            raise Refusal(
                "A blend that has a `margin` lists its `quick` members first and, unless that is "
                "0, at least one other. A blend without one has no `quick` members."
            )
        parts = [part.resolve(outline) for part in parts]
        members = [(part.member, part.sampled(outline)) for part in parts]
        check_size(sum(one.size(seen) for one, seen in members if isinstance(one, Learner)))
        return self.model_copy(update={"of": parts})

    def fit(self, training: Training) -> Predictor:
        order = training.splitter.sample_order()
        return self.assemble(spread([partial(part.fit, training, order) for part in self.of]))

    def describe(self) -> dict[str, object]:
        members = [
            {
                "index": index,
                "kind": part.member.kind,
                "bootstrap": False,
                "weight": round(share, 6),
            }
            | ({"quick": True} if part.quick else {})
            for index, (part, share) in enumerate(zip(self.of, self.shares.tolist(), strict=True))
        ]
        return {"members": members}


class Blend(Blending):
    """The weighted average of several learners. A member's competence is its share."""

    family = "selection"
    part = Part

    kind: Literal["blend"] = "blend"
    of: list[Part] = Field([], max_length=MAX_PARTS, description="Default: the default pool.")

    def blended(self, blocks: Sequence[Block]) -> Predictor:
        everyone = np.ones(len(blocks), bool)
        return Static.over(
            pool_of(blocks), competences=self.shares, selected=everyone, weighted=True, soft=True
        )


class OrdinalBlend(Blending):
    """The weighted average of several ordinal methods and learners."""

    family = "ordinal"
    part = OrdinalPart

    kind: Literal["ordinal_blend"] = "ordinal_blend"
    of: list[OrdinalPart] = Field(
        [], max_length=MAX_PARTS, description="Default: the default pool."
    )

    def check_constraints(self) -> None:
        if self.margin is not None:
            raise Refusal("A blend with a `margin` cannot keep `monotone` constraints. Drop it.")
        methods = [part.member for part in self.of if isinstance(part.member, Method)]
        if not methods or len(methods) < len(self.of):
            raise Refusal(
                "With `monotone` constraints, `of` must list ordinal methods and no bare learner: "
                'use {"kind": "frank_hall_monotone", "learner": ...} for one.'
            )
        for method in methods:
            method.check_constraints()

    def blended(self, blocks: Sequence[Block]) -> Predictor:
        features, _, classes = blocks[0].shape
        average = Average(pool=pool_of(blocks), weights=self.shares)
        return Blended(
            n_features=features, n_classes=classes, present=np.arange(classes), average=average
        )


METHODS: list[type[Method]] = [OrdinalBlend, Blend]
