"""Linear models and naive Bayes."""

from typing import Any, Literal

from pydantic import Field
from sklearn import discriminant_analysis, linear_model, naive_bayes

from ordsel.core.schemas import Share
from ordsel.learners.base import Iterations, Learner, Strength
from ordsel.learners.calibrated import Calibrated


class LogisticRegression(Learner):
    estimator = linear_model.LogisticRegression
    regressor = linear_model.Ridge
    keeps_constraints = True

    kind: Literal["logistic_regression"] = "logistic_regression"
    C: Strength = 1.0
    fit_intercept: bool = True
    max_iter: Iterations = 1000
    tol: Share = 1e-4
    class_weight: Literal["balanced"] | None = None

    def parameters(self) -> dict[str, Any]:
        parameters = super().parameters()
        parameters["alpha"] = 1 / parameters.pop("C")
        return parameters

    def regression_parameters(self) -> dict[str, Any]:
        return {"alpha": 1 / self.C, "fit_intercept": self.fit_intercept}


class Perceptron(Learner):
    """An averaged perceptron with calibrated probabilities."""

    estimator = linear_model.SGDClassifier

    kind: Literal["perceptron"] = "perceptron"
    penalty: Literal["l1", "l2", "elasticnet"] | None = None
    alpha: float = Field(1e-4, ge=0, le=1e3)
    eta0: float = Field(1.0, ge=1e-9, le=1e3)
    max_iter: Iterations = 1000
    tol: Share = 1e-3
    class_weight: Literal["balanced"] | None = None

    def parameters(self) -> dict[str, Any]:
        # Where classes overlap, the last weights follow the last few rows. Their mean settles.
        rule = {"loss": "perceptron", "learning_rate": "constant", "average": True}
        return super().parameters() | rule

    def build(self, seed: int) -> Any:
        return Calibrated(super().build(seed), seed)


class Lda(Learner):
    """Linear discriminant analysis."""

    estimator = discriminant_analysis.LinearDiscriminantAnalysis

    kind: Literal["lda"] = "lda"
    shrinkage: Literal["auto"] | Share | None = None

    def parameters(self) -> dict[str, Any]:
        return {**super().parameters(), "solver": "lsqr" if self.shrinkage else "svd"}


class NaiveBayes(Learner):
    """Gaussian naive Bayes."""

    estimator = naive_bayes.GaussianNB

    kind: Literal["naive_bayes"] = "naive_bayes"
    var_smoothing: float = Field(1e-9, ge=1e-15, le=1e3)
