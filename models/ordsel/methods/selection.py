"""The methods over a pool, as a request names them: the members, the DSEL and the estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter

from ordsel.core.copies import copy_groups
from ordsel.core.errors import Refusal
from ordsel.core.schemas import Either, Schema
from ordsel.core.splits import Splitter
from ordsel.core.training import Outline, Training
from ordsel.frozen import Block
from ordsel.frozen.predictor import Predictor
from ordsel.learners.base import check_size
from ordsel.learners.catalogue import AnyLearner, PoolEntry, default_pool
from ordsel.learners.fitting import require_frozen
from ordsel.methods.base import Method
from ordsel.methods.specs import EstimatorSpec, exported, spec_of
from ordsel.selection.dsel import Dsel
from ordsel.selection.pool_estimator import PoolEstimator
from ordsel.selection.pools import DSEL_ROWS, LearnerMember, Member, fit_beside_dsel, fit_members


class DselFraction(Schema):
    fraction: float = Field(gt=0, lt=1, description="The stratified share kept from the pool.")


class DselDataset(Schema):
    dataset: str = Field(max_length=200, description="Another dataset with the same columns.")


DselSource = Annotated[Literal["out_of_fold"] | DselFraction | DselDataset, Either]


def dataset_of(source: DselSource | None) -> str | None:
    return source.dataset if isinstance(source, DselDataset) else None


def dsel_rows(source: DselSource | None, outline: Outline) -> int:
    if isinstance(source, DselFraction):
        return int(source.fraction * outline.rows)
    if isinstance(source, DselDataset) and outline.dsel_rows is not None:
        return outline.dsel_rows
    return min(outline.rows, DSEL_ROWS)


def fit_pool(
    source: DselSource | None, members: Sequence[Member], training: Training
) -> tuple[Block, Dsel]:
    if isinstance(source, DselDataset):
        return fit_beside_dsel(members, training)
    return fit_members(members, training, getattr(source, "fraction", None))


MAX_MEMBERS = 1000


class Pooled(EstimatorSpec):
    family = "selection"

    pool: list[PoolEntry] = Field(
        [],
        max_length=MAX_MEMBERS,
        description="Default: logistic regression, random forest, extra trees, gradient boosting "
        "and, up to 5,000 rows, an SVM.",
    )
    dsel: DselSource | None = Field(
        None, description="Default: out_of_fold, or half the rows if the pool has bootstrap copies."
    )

    def build(self, seed: int) -> Any:
        return self.estimator(**self.parameters())

    def assemble(self, pool: Block, dsel: Dsel, seed: int) -> Any:
        """This method's `Predictor` over a fitted pool and a DSEL of independent rows."""
        return self.build(seed).assemble(pool, dsel, Splitter(dsel.classes, seed))

    @property
    def dsel_dataset(self) -> str | None:
        return dataset_of(self.dsel)

    def resolve(self, outline: Outline) -> Self:
        pool = self.pool or _ENTRIES.validate_python(
            [learner.model_dump() for learner in default_pool(outline)]
        )
        members = sum(entry.count for entry in pool)
        if members > MAX_MEMBERS:
            raise Refusal(f"The pool has {members:,} members; the limit is {MAX_MEMBERS:,}.")
        dsel, copies = self.dsel, members > len(pool)
        if dsel is None:
            half = DselFraction(fraction=min(0.5, DSEL_ROWS / outline.rows))
            dsel = half if copies else "out_of_fold"
        rows = dsel_rows(dsel, outline)
        self.build(0).check_dsel(rows)
        pool = [entry.resolve(outline) for entry in pool]
        dsel_size = 8 * rows * members * len(outline.class_counts)
        check_size(dsel_size + sum(entry.count * entry.size(outline) for entry in pool))
        return self.model_copy(update={"pool": pool, "dsel": dsel})

    def members(self, seed: int) -> list[LearnerMember]:
        entries = [entry for entry in self.pool for _ in range(entry.count)]
        seeds = np.random.default_rng(seed).integers(2**30, size=len(entries)).tolist()
        return [
            LearnerMember(entry.build(own), own if entry.count > 1 else None, entry.takes_weights)
            for entry, own in zip(entries, seeds, strict=True)
        ]

    def fit(self, training: Training) -> Predictor:
        pool, dsel = fit_pool(self.dsel, self.members(training.seed), training)
        if self.dsel_dataset:
            copies = copy_groups(dsel.points.points, dsel.classes)
            splitter = Splitter(dsel.classes, training.seed, groups=copies)
        else:
            splitter = replace(training.splitter.subset(dsel.rows), weight=None)
        model: Predictor = self.build(training.seed).assemble(pool, dsel, splitter)
        return require_frozen(model)

    def describe(self) -> dict[str, object]:
        kinds = [(entry.kind, entry.count > 1) for entry in self.pool for _ in range(entry.count)]
        members = [
            {"index": index, "kind": kind, "bootstrap": bootstrap}
            for index, (kind, bootstrap) in enumerate(kinds)
        ]
        return {"members": members}


_ENTRIES = TypeAdapter(list[PoolEntry])


class WithMetaClassifier(Pooled):
    meta_classifier: AnyLearner | None = Field(
        None, description="Default: naive Bayes for meta_des, logistic regression for stacked."
    )

    def resolve(self, outline: Outline) -> Self:
        resolved = super().resolve(outline)
        if self.meta_classifier is None:
            return resolved
        rows = dsel_rows(resolved.dsel, outline)
        counts = tuple(-(-count * rows // outline.rows) for count in outline.class_counts)
        members = sum(entry.count for entry in resolved.pool)
        meta = super().build(0).meta_outline(Outline(counts, outline.n_features), members)
        learner = self.meta_classifier.resolve(meta)
        check_size(learner.size(meta))
        return resolved.model_copy(update={"meta_classifier": learner})

    def build(self, seed: int) -> Any:
        estimator = super().build(seed)
        estimator.meta_classifier = self.meta_classifier and self.meta_classifier.build(seed)
        return estimator


def _spec(estimator: Any) -> Any:
    base = WithMetaClassifier if hasattr(estimator, "meta_outline") else Pooled
    return spec_of(estimator, base, f"{estimator.__name__}Method", __name__)


ESTIMATORS = {
    kind: estimator
    for kind, estimator in exported("selection.").items()
    if issubclass(estimator, PoolEstimator)
}
METHODS: list[type[Method]] = [_spec(estimator) for estimator in ESTIMATORS.values()]
globals().update({spec.__name__: spec for spec in METHODS})
