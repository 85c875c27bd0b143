"""An estimator whose parameters are declared once, as annotated attributes of its class."""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, dataclass_transform

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin

from ordsel.core.arrays import Array, Indices
from ordsel.core.splits import Splitter
from ordsel.core.validation import check_fitted
from ordsel.kernels.dense import all_finite

_FLOAT = np.dtype(np.float64)


@dataclass(frozen=True)
class RequestLimit:
    """In an annotation: the most that a request may ask for. Python callers have no such limit."""

    most: float


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class Classifier(ClassifierMixin, BaseEstimator):
    """Every subclass is a dataclass. One with a `kind` can be named in a request.

    A parameter's annotation checks it in `fit`, and declares it in a request. One that is `Any`
    exists only in Python. The docstring's first line describes the method in the API.
    """

    kind: ClassVar[str | None]

    def __init_subclass__(cls, kind: str | None = None, kw_only: bool = False, **rest: Any) -> None:
        super().__init_subclass__(**rest)
        cls.kind = kind
        dataclass(cls, eq=False, repr=False, kw_only=kw_only)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _is_ready(self, X: Any) -> bool:
        """Whether X needs no conversion. scikit-learn's own check takes longer than an answer."""
        check_fitted(self)
        return (
            type(X) is np.ndarray
            and X.dtype == _FLOAT
            and X.ndim == 2
            and len(X) > 0
            and X.shape[1] == self.n_features_in_
            and X.flags.carray
            and "feature_names_in_" not in self.__dict__
            and all_finite(X)
        )

    def _check_parameters(self) -> None:
        for parameter in (each for each in fields(self) if each.init):
            name, value = parameter.name, getattr(self, parameter.name)
            try:
                _adapter(parameter).validate_python(
                    value.item() if isinstance(value, np.generic) else value, strict=True
                )
            except ValidationError as error:
                raise ValueError(f"{name} is {value!r}. {error.errors()[0]['msg']}.") from None


class SplittingLearner(Classifier, kw_only=True):
    """A learner that splits its own rows. `fit_learner` sets their groups and times.

    They are parameters because a `VotingClassifier` passes its parts no argument but weights.
    """

    groups: Any = None
    time: Any = None

    def splitter(self, y: Indices, seed: int) -> Splitter:
        return Splitter(y, seed, groups=self.groups, time=self.time)


@cache
def _adapter(parameter: Any) -> TypeAdapter[Any]:
    return TypeAdapter(parameter.type)
