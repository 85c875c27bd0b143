"""Support vector machines, multilayer perceptrons and nearest neighbours."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field
from sklearn import neighbors, neural_network, svm

from ordsel.core.errors import Refusal
from ordsel.core.schemas import Share
from ordsel.core.training import Outline
from ordsel.learners.annealed import Annealed
from ordsel.learners.base import Count, Iterations, Learner, Strength
from ordsel.learners.calibrated import Calibrated

SVM_ROWS = 50_000


class Svm(Learner):
    """A support vector machine with calibrated probabilities."""

    estimator = svm.SVC
    regressor = svm.SVR

    kind: Literal["svm"] = "svm"
    C: float = Field(1.0, ge=1e-9, le=1e6)
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf"
    gamma: Literal["scale", "auto"] | Strength = "scale"
    degree: int = Field(3, ge=1, le=10)
    coef0: float = Field(0, ge=-1e3, le=1e3)
    max_iter: Count | None = Field(None, description="Default: 100 per row, at least 100,000.")
    class_weight: Literal["balanced"] | None = None

    def resolve(self, outline: Outline) -> Self:
        if outline.rows > SVM_ROWS:
            raise Refusal(
                f"An svm takes at most {SVM_ROWS:,} rows, since its time grows with their square; "
                f"this table has {outline.rows:,}. Use gradient_boosting or mlp, or a sample."
            )
        # With no limit, libsvm may never stop on unscaled columns.
        return self.model_copy(update={"max_iter": self.max_iter or 100 * max(outline.rows, 1000)})

    def size(self, outline: Outline) -> float:
        return 8.0 * outline.rows * (outline.n_features + len(outline.class_counts))

    def parameters(self) -> dict[str, Any]:
        return {**super().parameters(), "max_iter": self.max_iter or -1}

    def build(self, seed: int) -> Any:
        return Calibrated(super().build(seed), seed)


class Mlp(Learner):
    """A multilayer perceptron."""

    estimator = neural_network.MLPClassifier
    regressor = neural_network.MLPRegressor

    kind: Literal["mlp"] = "mlp"
    hidden_layer_sizes: list[Annotated[int, Field(ge=1, le=2048)]] = Field(
        [100], min_length=1, max_length=8
    )
    activation: Literal["relu", "tanh", "logistic", "identity"] = "relu"
    solver: Literal["adam", "lbfgs", "sgd", "annealed"] = Field(
        "adam", description="annealed is adam for exactly `max_iter` epochs, at a falling rate."
    )
    alpha: float = Field(1e-4, ge=0, le=1e6)
    batch_size: Literal["auto"] | Count = "auto"
    learning_rate_init: Share = 1e-3
    max_iter: Iterations = 200
    tol: Share = 1e-4

    def build(self, seed: int) -> Any:
        if self.solver == "annealed":
            return Annealed(super().build(seed).set_params(solver="adam"))
        return super().build(seed)

    def build_regressors(self, seed: int) -> list[Any]:
        return [self.build(seed)] if self.solver == "annealed" else super().build_regressors(seed)

    def size(self, outline: Outline) -> float:
        widths = [outline.n_features, *self.hidden_layer_sizes, len(outline.class_counts)]
        return 8.0 * sum(inputs * outputs for inputs, outputs in pairwise(widths))


class Knn(Learner):
    """k nearest neighbours."""

    estimator = neighbors.KNeighborsClassifier

    kind: Literal["knn"] = "knn"
    n_neighbors: int = Field(5, ge=1, le=1000)
    weights: Literal["uniform", "distance"] = "uniform"
    p: Literal[1, 2] = 2

    def resolve(self, outline: Outline) -> Self:
        if self.n_neighbors > outline.rows:
            raise Refusal(
                f"n_neighbors is {self.n_neighbors}, but there are {outline.rows} rows. Lower it."
            )
        return super().resolve(outline)

    def size(self, outline: Outline) -> float:
        return 12.0 * outline.rows * outline.n_features
