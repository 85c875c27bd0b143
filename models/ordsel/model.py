"""A fitted model: an encoder, a predictor and a decision, all as plain arrays."""

from collections.abc import Collection
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

import ordsel.catalogue  # noqa: F401  (declares every form that a file may hold)
from ordsel.core.arrays import Indices, Matrix, within
from ordsel.core.decision import Costs, Decision, decide
from ordsel.core.errors import Invalid
from ordsel.core.storable import Storable
from ordsel.evaluation.conformal import (
    DEFAULT_COVERAGE,
    Conformal,
    Threshold,
    prediction_sets,
)
from ordsel.evaluation.prevalence.quantifier import Quantifier
from ordsel.features import Encoder, Target
from ordsel.frozen.predictor import Answer, Predictor
from ordsel.outputs import OUTPUTS, as_records
from ordsel.reasons import Reasons, Reference, cost_of_reasons, find_reasons
from ordsel.reasons.reference import owners_of
from ordsel.selection.dsel import Dsel
from ordsel.selection.selector import Measure

MODEL_FORMAT = 2
# About what a number takes in JSON.
NUMBER_BYTES = 20
# Probabilities this close to a tie are tied.
ROUNDING = 1e-12


class Unassessed(Invalid):
    """A version's assessment can supply what it lacks."""

    code = "sets_unavailable"


class Coverage(NamedTuple):
    """The share of rows whose sets are to hold the true class, and the threshold that gives it."""

    share: float
    threshold: Threshold


class FittedModel(Storable):
    form = "model"

    encoder: Encoder
    target: Target
    predictor: Predictor
    decision: Literal["mode", "median"] | list[list[float]]
    # The dataset's row number for each row that the DSEL was drawn from, if any were left out.
    source_rows: Indices | None = None
    conformal: Conformal | None = None
    # If the fit asked for sets, predict returns them by default.
    coverage: float | None = None
    # Whether the fit found that the probabilities peak at stored rows.
    peaked: bool = False
    # For reasons. Format 1 has none.
    reference: Reference | None = None
    # For prevalence, if the fit held rows out.
    quantifier: Quantifier | None = None

    def is_sound(self) -> bool:
        n = len(self.target.classes)
        costs_fit = isinstance(self.decision, str) or [*map(len, self.decision)] == [n] * n
        shape = (self.predictor.n_features, self.predictor.n_classes)
        covers = self.coverage is None or (self.conformal is not None and 0 < self.coverage < 1)
        covers &= self.conformal is None or len(self.conformal.by_class) in (0, n)
        covers &= self.quantifier is None or len(self.quantifier.usual) == n
        numbered = self.source_rows is None or all(
            within(part.rows, len(self.source_rows))
            for part in self.predictor.parts()
            if isinstance(part, Dsel)
        )
        owned = self.reference is None or np.array_equal(
            self.reference.owners, owners_of(self.encoder.spans)
        )
        return costs_fit and covers and numbered and owned and shape == (self.encoder.width, n)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        return (*self.direct_outputs, *["reasons"] * (self.reference is not None))

    @cached_property
    def direct_outputs(self) -> tuple[str, ...]:
        """Those that take one prediction of a row. `neighbours` comes with `distances`."""
        own = [name for name in self.predictor.outputs if name != "distances"]
        return ("labels", *own, *["sets"] * (self.conformal is not None))

    @cached_property
    def default_outputs(self) -> tuple[str, ...]:
        usual = [name for name, one in OUTPUTS.items() if one.default and name in self.outputs]
        # An ordinal model that selects shows both of its sides.
        if {"cumulative", "competences"} <= set(self.outputs):
            usual.insert(2, "cumulative")
        return (*usual, *["sets"] * (self.coverage is not None))

    @cached_property
    def revealing_outputs(self) -> frozenset[str]:
        """The outputs from which training rows can be worked out."""
        if self.peaked:
            return frozenset(OUTPUTS) - {"labels", "member_labels", "selected", "route"}
        measures = (part for part in self.predictor.parts() if isinstance(part, Measure))
        by_distance = any(measure.weighs_by_distance for measure in measures)
        return frozenset(["neighbours", *["competences", "reasons"] * by_distance])

    @cached_property
    def cost(self) -> float:
        return self.predictor.cost

    def cost_of(self, outputs: Collection[str]) -> float:
        """Rough seconds per row. Reasons take up to thousands of predictions."""
        if self.reference and "reasons" in outputs:
            return self.cost + cost_of_reasons(self.reference, self.cost)
        return self.cost

    @cached_property
    def widths(self) -> dict[str, int]:
        """The most values that each output has for a row. A long label counts as several."""
        widths = {name: values.size for name, values in self.sample_answer().items()}
        widths["sets"] = len(self.target.classes)
        names = (len(name.encode()) // NUMBER_BYTES for name in self.encoder.features)
        widths["reasons"] = 2 + sum(2 + length for length in names)
        label = 1 + max(len(str(label).encode()) for label in self.target.classes) // NUMBER_BYTES
        factors = {"labels": label, "member_labels": label, "sets": label, "neighbours": 2}
        return {name: width * factors.get(name, 1) for name, width in widths.items()}

    @cached_property
    def rule(self) -> Decision:
        return self.decision if isinstance(self.decision, str) else Costs(costs=self.decision)

    def predict(
        self, X: Matrix, outputs: Collection[str], coverage: Coverage | None = None
    ) -> Answer:
        """At least the asked outputs, with classes as positions. `sets` is a mask of classes."""
        needed = {"probabilities" if name in ("labels", "sets") else name for name in outputs}
        if "neighbours" in needed:
            needed.add("distances")
        needed.discard("reasons")
        answer = self.predictor.predict(X, needed) if needed else {}
        if "reasons" in outputs:
            answer["reasons"] = as_records(self.reasons(X))
        if "labels" in outputs or "sets" in outputs:
            answer["labels"] = self._labels(answer["probabilities"])
        if "sets" in outputs:
            threshold, ordered = (coverage or self.covering()).threshold, self.target.ordered
            answer["sets"] = prediction_sets(
                answer["probabilities"], answer["labels"], ordered, threshold
            )
        if "neighbours" in outputs and self.source_rows is not None:
            answer["neighbours"] = self.source_rows[answer["neighbours"]]
        return answer

    def _labels(self, probabilities: Matrix) -> Indices:
        if self.encoder.monotone:
            # Trees often give a tie. If rounding broke it, the label could go against a constraint.
            probabilities = probabilities + ROUNDING * (np.arange(probabilities.shape[1]) == 0)
        return decide(probabilities, self.rule)

    def reasons(self, X: Matrix) -> Reasons:
        return find_reasons(
            lambda rows: self.predictor.predict(rows)["probabilities"],
            X,
            self.required_reference(),
            self.encoder.features,
            ordered=self.target.ordered,
            decision=self.rule,
            cost=self.cost,
        )

    def required_reference(self) -> Reference:
        if self.reference is None:
            message = "Reasons need typical rows to compare with, and this version stores none"
            remedy = "Refit it: every new fit stores them. For a pipeline, give `ordsel.export` X."
            raise Invalid.at(message, remedy, field="outputs", code="refit_needed")
        return self.reference

    def sample_answer(self) -> Answer:
        """The shape of every output, from one made-up row. It warms the model too."""
        X, zero = np.zeros((1, self.encoder.width)), np.zeros(1)
        blank = Reasons(zero, zero, dict.fromkeys(self.encoder.features, zero))
        return self.predict(X, self.direct_outputs) | {"reasons": as_records(blank)}

    def covering(self, share: float | None = None, conformal: Conformal | None = None) -> Coverage:
        """`conformal` stands in if the model has none of its own."""
        if (conformal := self.conformal or conformal) is None:
            message = "Sets need held-out probabilities, and this version was fitted without them"
            raise Unassessed.at(
                message, 'Fit it with "coverage": 0.9 in the request.', field="coverage"
            )
        share = share or self.coverage or DEFAULT_COVERAGE
        return Coverage(share, conformal.threshold(share))
