"""The methods for ordered classes, as a request names them."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator

from ordsel.core.arrays import subset_of
from ordsel.core.errors import Refusal
from ordsel.core.training import Outline, Training
from ordsel.frozen.predictor import Predictor
from ordsel.learners.base import Learner, check_size
from ordsel.learners.catalogue import (
    AnyLearner,
    by_kind,
    check_constraints,
    constrained_cut_learner,
    default_cut_learner,
)
from ordsel.learners.fitting import fit_arguments, require_frozen
from ordsel.methods.selection import DselSource, dataset_of, dsel_rows, fit_pool
from ordsel.methods.specs import EstimatorSpec, exported, spec_of
from ordsel.ordinal.classes import class_weighted, row_weights
from ordsel.ordinal.decomposition import Decomposition
from ordsel.ordinal.regression import ThresholdRegression
from ordsel.selection.dynamic import check_region
from ordsel.selection.methods.ordinal_selection import OrdinalMember, default_members
from ordsel.selection.methods.ordinal_selection import OrdinalSelection as Estimator

Weights = Annotated[list[Annotated[float, Field(ge=0, le=1e9)]], Field(max_length=1000)]


class ClassWeighted(EstimatorSpec):
    family = "ordinal"

    class_weight: Literal["balanced"] | Weights | None = Field(
        None, description="Balanced, or a weight for each class, from low to high."
    )

    @field_validator("class_weight", mode="before")
    @classmethod
    def _in_class_order(cls, value: object) -> object:
        if isinstance(value, dict):
            raise ValueError("give a list with a weight for each class, from low to high")
        return value

    def weighted_outline(self, outline: Outline) -> Outline:
        """The data as the learners will see it."""
        counts, weights = outline.class_counts, self.class_weight
        if isinstance(weights, list):
            if len(weights) != len(counts):
                raise Refusal(
                    f"class_weight has {len(weights)} entries, but there are {len(counts)} "
                    "classes. Give one for each class, from low to high."
                )
            counts = tuple(n if weight else 0 for n, weight in zip(counts, weights, strict=True))
            if sum(map(bool, counts)) < 2:
                raise Refusal("class_weight must be above 0 for at least two classes with rows.")
        weighted = outline.weighted or weights is not None
        return replace(outline, class_counts=counts, weighted=weighted)

    def weighted(self, training: Training) -> Training:
        return replace(training, weight=row_weights(training.y, training.weight, self.class_weight))


class Ordinal(ClassWeighted):
    def build(self, training: Training) -> Any:
        """The unfitted estimator."""
        return self.estimator.build(training.seed, **self.parameters())

    def resolve(self, outline: Outline) -> Self:
        self.weighted_outline(outline)
        return self

    def size(self, outline: Outline) -> float:
        """Rough bytes of the fitted model of a resolved method."""
        return 8.0 * outline.n_features

    def fit(self, training: Training) -> Predictor:
        training = self.weighted(training)
        estimator = self.build(training).set_params(class_order=range(training.n_classes))
        if training.monotone:
            estimator.set_params(monotone=training.monotone)
        estimator.fit(training.X, training.y, **fit_arguments(estimator, training.splitter))
        model: Predictor = estimator.model_
        return require_frozen(model)


class WithLearner(Ordinal):
    learner: AnyLearner

    def check_constraints(self) -> None:
        super().check_constraints()
        check_constraints(self.learner)

    def learner_for(self, outline: Outline) -> Learner:
        by_default = outline.constrained and "learner" not in self.model_fields_set
        return (constrained_cut_learner() if by_default else self.learner).resolve(outline)


class Decomposed(WithLearner):
    learner: AnyLearner = Field(
        default_factory=default_cut_learner,
        description="Default: the average of logistic regression, extra trees and boosting. With "
        "`monotone`, without the extra trees.",
    )
    params_fit: list[dict[str, Any]] | None = Field(
        None, max_length=1000, description="For each cut, parameters that replace the learner's."
    )

    def resolve(self, outline: Outline) -> Self:
        outline = self.weighted_outline(outline)
        cuts = int(np.count_nonzero(outline.class_counts)) - 1
        if self.params_fit is not None and len(self.params_fit) != cuts:
            raise Refusal(
                f"params_fit has {len(self.params_fit)} entries, but the {cuts + 1} classes with "
                f"rows make {cuts} cuts. Give one entry for each cut."
            )
        binary = replace(outline, class_counts=(outline.rows, 0))
        resolved = self.model_copy(update={"learner": self.learner_for(binary)})
        check_size(resolved.size(outline))
        return resolved

    def size(self, outline: Outline) -> float:
        binary = replace(outline, class_counts=(outline.rows, 0))
        learners = self._cut_learners(binary, int(np.count_nonzero(outline.class_counts)) - 1)
        return sum(learner.size(binary) for learner in learners)

    def build(self, training: Training) -> Any:
        weighty = training.y if training.weight is None else training.y[training.weight > 0]
        binary = Outline((len(training.y), 0), training.X.shape[1])
        learners = self._cut_learners(binary, len(np.unique(weighty)) - 1)
        params_fit = [learner.build(training.seed).get_params(deep=False) for learner in learners]
        return self.estimator.build(
            training.seed, learner=learners[0], params_fit=params_fit, **self.parameters()
        )

    def _cut_learners(self, outline: Outline, cuts: int) -> list[Learner]:
        learners = []
        for cut, changes in enumerate(self.params_fit or [{}] * cuts):
            try:
                learner = self.learner.model_validate(self.learner.model_dump() | changes)
            except ValidationError as error:
                fault = error.errors()[0]
                raise Refusal(
                    f"params_fit[{cut}].{fault['loc'][0]} does not suit {self.learner.kind}: "
                    f"{fault['msg']}."
                ) from None
            learners.append(learner.resolve(outline))
        return learners


class Regressed(WithLearner):
    learner: AnyLearner = Field(
        default_factory=default_cut_learner,
        description="Used in its regression form. Default: the average of ridge regression, "
        "extra trees and boosting. With `monotone`, without the extra trees.",
    )

    def resolve(self, outline: Outline) -> Self:
        outline = self.weighted_outline(outline)
        learner = self.learner_for(outline)
        learner.build_regressors(seed=0)  # refuses parameters that only a classifier has
        resolved = self.model_copy(update={"learner": learner})
        check_size(resolved.size(outline))
        return resolved

    def size(self, outline: Outline) -> float:
        return self.learner.size(replace(outline, class_counts=(outline.rows,)))

    def build(self, training: Training) -> Any:
        return self.estimator.build(training.seed, learner=self.learner, **self.parameters())


def _spec(kind: str, estimator: Any) -> Any:
    bases: dict[type, Any] = {Decomposition: Decomposed, ThresholdRegression: Regressed}
    base = next((bases[parent] for parent in estimator.mro() if parent in bases), Ordinal)
    return spec_of(estimator, base, kind.title().replace("_", ""), __name__)


SPECS = {kind: _spec(kind, estimator) for kind, estimator in exported("ordinal.").items()}
globals().update({spec.__name__: spec for spec in SPECS.values()})


class OrdinalPooled(ClassWeighted):
    pool: list[Annotated[Ordinal, by_kind(list(SPECS.values()))]] = Field(
        [],
        max_length=20,
        description="Ordinal methods. Default: proportional odds, monotone Frank-Hall on extra "
        "trees and on boosting, and a thresholded SVM (above 5,000 rows, boosting).",
    )
    dsel: DselSource = "out_of_fold"

    @property
    def dsel_dataset(self) -> str | None:
        return dataset_of(self.dsel)

    def resolve(self, outline: Outline) -> Self:
        outline = self.weighted_outline(outline)
        rows = dsel_rows(self.dsel, outline)
        check_region(rows, k=self.parameters()["k"] or 1)
        if self.scale and not all(member.scale for member in self.pool):
            raise Refusal("All members read the same columns. Set scale on the method itself.")
        default = [SPECS[str(each.kind)](**learner) for each, learner in default_members(outline)]
        pool = [member.resolve(outline) for member in self.pool or default]
        dsel_size = 8 * rows * len(pool) * len(outline.class_counts)
        check_size(dsel_size + sum(member.size(outline) for member in pool))
        return self.model_copy(update={"pool": pool})

    def fit(self, training: Training) -> Predictor:
        training = self.weighted(training)
        members = [OrdinalMember(member.fit) for member in self.pool]
        pool, dsel = fit_pool(self.dsel, members, training)
        if self.dsel_dataset:
            weights = class_weighted(dsel.classes, None, self.class_weight)
        else:
            weights = subset_of(training.weight, dsel.rows)
        model: Predictor = self.estimator(**self.parameters()).assemble(pool, dsel, weights)
        return model

    def describe(self) -> dict[str, object]:
        return {"members": [{"index": i, "kind": m.kind} for i, m in enumerate(self.pool)]}


OrdinalSelection = spec_of(Estimator, OrdinalPooled, "OrdinalSelection", __name__)
METHODS = [*SPECS.values(), OrdinalSelection]
