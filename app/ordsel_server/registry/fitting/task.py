"""A fit, as the worker process runs it."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from ordsel.auto.search import AutoSpec
from ordsel.core.errors import Refusal
from ordsel.core.metrics import default_metric
from ordsel.core.parallel import reporting, ticking
from ordsel.core.schemas import Label
from ordsel.evaluation.grouping import Validation, find_splitter
from ordsel.evaluation.leaderboard import Estimate
from ordsel.evaluation.quality import Sets
from ordsel.exporting.description import libraries
from ordsel.features import Labelled, Target, labelled
from ordsel.features.summary import summarise
from ordsel.fitting import Outcome, fit_model
from ordsel.methods.base import Method
from ordsel.model import FittedModel
from ordsel.refit_check import Refit
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.datasets.tables import scan
from ordsel_server.jobs.kinds import Work
from ordsel_server.jobs.worker_main import report
from ordsel_server.registry.fitting.planning import refused
from ordsel_server.registry.fitting.schemas import FitPayload
from ordsel_server.registry.promotion import Verdict, compare
from ordsel_server.registry.schemas import DataUsed, Description, Search
from ordsel_server.registry.versions import save_model
from ordsel_server.storage.files import FileStore, StoredFile

# The shares of the progress bar for reading and for fitting. Saving has the rest.
READING, FITTING = 0.05, 0.9
# A worker's start comes out of a search's budget, but a long queue must not leave it no time.
DELAY_SHARE = 0.4


@dataclass(frozen=True)
class Fitted:
    file: StoredFile
    description: Description
    warnings: list[str]
    # With the live version. An import has no data for one.
    comparison: Verdict | None = None


def run_fit(work: Work) -> Fitted:
    payload = FitPayload.model_validate(work.payload)
    request, target = payload.request, payload.plan.target_column()
    budget = request.method.time_budget if isinstance(request.method, AutoSpec) else None
    delay = min(max(time.time() - payload.accepted_at, 0), DELAY_SHARE * (budget or 0))
    started = time.monotonic() - delay
    data = read_labelled(work.files, payload.dataset, target, request.weight)
    dsel = read_labelled(work.files, payload.dsel, target, None) if payload.dsel else None
    report(READING)
    with reporting(lambda done: report(READING + FITTING * done)), ticking(budget):
        splitter, validation = find_splitter(payload.plan, data, request.seed)
        inputs = (payload.plan, request.method, data, splitter, dsel, request)
        with explained(notes := validation.warnings):
            model, outcome, more = fit_model(*inputs, time.monotonic() - started, tabulate=True)
            notes += more
    description = describe(
        payload, outcome, model, validation, len(data.y), len(dsel.y) if dsel else 0
    )
    comparison = Verdict()
    if request.promote is None:
        comparison = compare(work, Refit(model, outcome, data.frame, splitter))
    file = save_model(model, work.files, work.output, work.scratch)
    return Fitted(file, description, notes, comparison)


def read_labelled(
    files: FileStore, dataset: Dataset, target: Target, weight: str | None
) -> Labelled:
    with scan(files, dataset) as table:
        return labelled(table, dataset.info, target, weight)


def refusal_of(error: ValueError) -> Refusal:
    """A plain `ValueError` is how scikit-learn refuses data or a combination of parameters."""
    if isinstance(error, Refusal):
        return error
    return Refusal(f"The method cannot be fitted on this data: {error}")


@contextmanager
def explained(notes: list[str]) -> Iterator[None]:
    """Pass on to the caller what the learners have to say about the data."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            yield
        except ValueError as error:
            raise refused(refusal_of(error)) from error
    if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
        notes.append("A learner stopped before it converged. A higher `max_iter` may fit better.")


def describe(
    payload: FitPayload,
    outcome: Outcome,
    model: FittedModel,
    validation: Validation,
    rows: int,
    dsel_rows: int,
) -> Description:
    """After a search, the `request` is its winner's."""
    search = outcome.search
    chosen = {
        "method": outcome.method,
        "decision": outcome.decision,
        "calibrate": outcome.calibrate,
    }
    request = payload.request.model_copy(update=chosen).model_dump(mode="json")
    asked = payload.request.method.model_dump(mode="json")
    return Description(
        **facts_of(model, outcome.method),
        request=request,
        dataset=_used(payload.dataset, rows),
        dsel_dataset=_used(payload.dsel, dsel_rows) if payload.dsel else None,
        libraries=libraries(),
        validation=validation,
        coefficient_table=outcome.coefficient_table,
        held_out=_estimate(payload, outcome),
        search=search and Search(**dict(search) | {"request": request}, asked=asked),
    )


def _estimate(payload: FitPayload, outcome: Outcome) -> Estimate | None:
    if not (outcome.held_out and outcome.conformal):
        return None
    request, search = payload.request, outcome.search
    metric = (
        search.metric if search else default_metric(payload.plan.order_given, request.has_costs)
    )
    sets = Sets.of(outcome.held_out.final or outcome.held_out, outcome.conformal, request.coverage)
    return Estimate.on(outcome.held_out, metric, sets=sets)


def facts_of(model: FittedModel, method: Method) -> dict[str, Any]:
    """The part of a description that follows from the model and its method."""
    target, encoder = model.target, model.encoder
    facts = {
        "classes": target.classes,
        "ordered": target.ordered,
        "features": encoder.features,
        "feature_types": dict(zip(encoder.features, encoder.types, strict=True)),
        "usual": encoder.usual,
        "encodings": {one.name: summarise(one, target) for one in encoder.columns},
        "monotone": encoder.monotone,
        "outputs": list(model.outputs),
        **method.describe(),
        **with_labels(model.predictor.describe(), target.classes),
    }
    if "coefficients" in facts:
        facts["encoded_features"] = encoder.encoded_features
    return facts


def with_labels(value: Any, classes: Sequence[Label], key: str = "") -> Any:
    """A predictor's description, with labels where it has class positions."""
    if isinstance(value, dict):
        return {name: with_labels(item, classes, name) for name, item in value.items()}
    if isinstance(value, list):
        return [with_labels(item, classes, key) for item in value]
    return classes[value] if key in ("lower", "upper", "class") else value


def _used(dataset: Dataset, rows: int) -> DataUsed:
    return DataUsed(name=dataset.name, checksum=dataset.file.checksum, rows=rows)
