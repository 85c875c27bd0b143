"""A learner as a request names it: a scikit-learn class and its bounded parameters."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field
from sklearn.utils.validation import has_fit_parameter

from ordsel.core.errors import Refusal
from ordsel.core.schemas import Schema
from ordsel.core.training import Outline

Strength = Annotated[float, Field(ge=1e-9, le=1e9)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Iterations = Annotated[int, Field(ge=1, le=10_000)]

MAX_BYTES = 4 << 30


class Learner(Schema):
    estimator: ClassVar[Any]
    regressor: ClassVar[Any] = None
    # Whether `learners.constraints` has a form of it.
    keeps_constraints: ClassVar[bool] = False

    kind: str

    @property
    def takes_weights(self) -> bool:
        return has_fit_parameter(self.estimator, "sample_weight")  # type: ignore[no-any-return]

    def resolve(self, outline: Outline) -> Self:
        """This learner with the defaults that suit the data, or a `Refusal`."""
        if outline.weighted and not self.takes_weights:
            raise Refusal(f"{self.kind} cannot use weights. Drop them, or choose another learner.")
        return self

    def size(self, outline: Outline) -> float:
        """Rough bytes of one fitted copy of a resolved learner."""
        return 8.0 * outline.n_features * len(outline.class_counts)

    def parameters(self) -> dict[str, Any]:
        """The keyword arguments of `estimator`."""
        return {name: value for name, value in self if name not in ("kind", "count")}

    def build(self, seed: int) -> Any:
        """The unfitted scikit-learn classifier."""
        return _seeded(self.estimator(**self.parameters()), seed)

    def regression_parameters(self) -> dict[str, Any]:
        """The keyword arguments of `regressor`."""
        classifying = "class_weight", "criterion"
        return {name: value for name, value in self.parameters().items() if name not in classifying}

    def build_regressors(self, seed: int) -> list[Any]:
        """The unfitted regression forms, to be averaged; or else the classifier."""
        if self.regressor is None:
            return [self.build(seed)]
        if getattr(self, "class_weight", None):
            raise Refusal(
                f"The regression form of {self.kind} has no class_weight. Set it on the method."
            )
        return [_seeded(self.regressor(**self.regression_parameters()), seed)]


def _seeded(estimator: Any, seed: int) -> Any:
    if "random_state" in estimator.get_params(deep=False):
        estimator.set_params(random_state=seed % 2**32)
    return estimator


def check_size(size: float) -> None:
    if size > MAX_BYTES:
        raise Refusal(
            f"The model would take about {size / 2**30:.0f} GiB; the limit is {MAX_BYTES >> 30}. "
            "Ask for fewer or smaller learners: lower count, n_estimators or max_iter, or set "
            "max_depth or min_samples_leaf."
        )
