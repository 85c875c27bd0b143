"""Every learner that a request can name, and the defaults."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, GetPydanticSchema, create_model
from sklearn.ensemble import VotingClassifier

from ordsel.core.errors import Refusal
from ordsel.core.schemas import Schema
from ordsel.core.training import Outline
from ordsel.learners.base import Learner
from ordsel.learners.gaussian_process import GaussianProcess
from ordsel.learners.linear import Lda, LogisticRegression, NaiveBayes, Perceptron
from ordsel.learners.nonlinear import Knn, Mlp, Svm
from ordsel.learners.trees import DecisionTree, ExtraTrees, GradientBoosting, RandomForest

SINGLE_LEARNERS: list[type[Learner]] = [
    LogisticRegression,
    DecisionTree,
    RandomForest,
    ExtraTrees,
    GradientBoosting,
    Svm,
    Mlp,
    NaiveBayes,
    Knn,
    Perceptron,
    Lda,
    GaussianProcess,
]

DEFAULT_SVM_ROWS = 5000


def by_kind(specs: list[Any]) -> GetPydanticSchema:
    """In an annotation: the field holds one of the specs, or just its name."""
    union = Annotated[reduce(or_, specs), Field(discriminator="kind")]  # type: ignore[valid-type]
    names = Literal[tuple(spec.model_fields["kind"].default for spec in specs)]  # type: ignore[valid-type]
    either = Annotated[union, BeforeValidator(_spelt_out, json_schema_input_type=union | names)]  # type: ignore[valid-type]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(either))


def _spelt_out(value: object) -> object:
    return {"kind": value} if isinstance(value, str) else value


class Average(Learner):
    """The mean of several learners' probabilities."""

    kind: Literal["average"] = "average"
    of: list[Annotated[Learner, by_kind(SINGLE_LEARNERS)]] = Field(min_length=1, max_length=20)

    @property
    def takes_weights(self) -> bool:
        return all(part.takes_weights for part in self.of)

    def resolve(self, outline: Outline) -> Self:
        return self.model_copy(update={"of": [part.resolve(outline) for part in self.of]})

    def size(self, outline: Outline) -> float:
        return sum(part.size(outline) for part in self.of)

    def build(self, seed: int) -> Any:
        parts = [(f"part{i}", part.build(seed + i)) for i, part in enumerate(self.of)]
        return VotingClassifier(parts, voting="soft")

    def build_regressors(self, seed: int) -> list[Any]:
        return [one for i, part in enumerate(self.of) for one in part.build_regressors(seed + i)]


class Copies(Schema):
    count: int = Field(1, ge=1, le=1000, description="Above 1, that many bootstrap copies.")


class CountedLearner(Learner, Copies):
    """What each entry of a pool is, for type checkers."""


LEARNERS: list[type[Learner]] = [*SINGLE_LEARNERS, Average]
_ENTRIES: list[Any] = [
    create_model(f"{learner.__name__}Members", __base__=(Copies, learner), __module__=__name__)
    for learner in LEARNERS
]
# Each is a global too, so that worker processes can unpickle it.
globals().update({entry.__name__: entry for entry in _ENTRIES})

AnyLearner = Annotated[Learner, by_kind(LEARNERS)]
PoolEntry = Annotated[CountedLearner, by_kind(_ENTRIES)]


def check_constraints(learner: Learner) -> None:
    """Refuse a learner that cannot keep monotone constraints."""
    for part in learner.of if isinstance(learner, Average) else [learner]:
        if not part.keeps_constraints:
            able = [one for one in SINGLE_LEARNERS if one.keeps_constraints]
            kinds = ", ".join(one.model_fields["kind"].default for one in able)
            raise Refusal(
                f"The learner {part.kind} cannot keep `monotone` constraints. These can: {kinds}, "
                "and an average of them."
            )
        if isinstance(part, LogisticRegression) and not part.fit_intercept:
            raise Refusal(f"With `monotone` constraints, {part.kind} needs fit_intercept.")


def default_extra_trees() -> ExtraTrees:
    """Grown in full, every tree gives each row a leaf, and their mean peaks where those overlap."""
    return ExtraTrees(min_samples_split=8)


def default_cut_learner() -> Learner:
    return Average(of=[LogisticRegression(), default_extra_trees(), GradientBoosting()])


def constrained_cut_learner() -> Learner:
    """Under constraints a tree's first splits bound all later leaves, so random ones ruin it."""
    return Average(of=[LogisticRegression(), GradientBoosting()])


def default_boosting() -> Learner:
    return GradientBoosting(max_iter=60, max_leaf_nodes=15)


def default_svm(outline: Outline) -> Learner | None:
    """None where the rows are too many for it."""
    return Svm(C=3) if outline.rows <= DEFAULT_SVM_ROWS else None


def default_pool(outline: Outline) -> list[Learner]:
    pool = [LogisticRegression(), RandomForest(), default_extra_trees(), default_boosting()]
    return [*pool, svm] if (svm := default_svm(outline)) else pool
