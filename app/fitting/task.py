"""A fit, as the worker process runs it."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from app.datasets.schemas import Dataset
from app.datasets.tables import scan
from app.features import Encoder, Labelled, Target, labelled
from app.fitting.planning import refused
from app.fitting.schemas import Order
from app.jobs.kinds import Work
from app.registry.fitted import FittedModel
from app.registry.schemas import DataUsed, Description
from app.schemas import Label
from app.storage.files import FileStore, StoredFile
from app.workers.child import report
from models.decision import Costs
from models.parallel import reporting
from models.training import Refusal, Training

# The shares of the progress bar for reading and encoding, and for fitting. Saving has the rest.
READING, FITTING = 0.05, 0.9


@dataclass(frozen=True)
class Fitted:
    file: StoredFile
    description: Description
    warnings: list[str]


def run_fit(work: Work) -> Fitted:
    order = Order.model_validate(work.payload)
    model, rows, notes = fit_model(order, work.files)
    request = order.request
    description = Description(
        classes=model.target.classes,
        ordered=model.target.ordered,
        features=model.encoder.features,
        feature_types=dict(zip(model.encoder.features, model.encoder.types, strict=True)),
        outputs=list(model.outputs),
        request=request.model_dump(mode="json"),
        dataset=DataUsed(name=request.dataset, checksum=order.dataset.file.checksum, rows=rows),
        libraries=libraries(),
        **request.method.describe(),
        **with_labels(model.predictor.describe(), model.target.classes),
    )
    return Fitted(model.save(work.files, work.output, work.scratch), description, notes)


def fit_model(order: Order, files: FileStore) -> tuple[FittedModel, int, list[str]]:
    """The model, the number of rows that it was fitted on, and warnings."""
    request, target = order.request, Target.of(order.plan)
    data = region = read_labelled(files, order.dataset, target, request.weight)
    encoder = Encoder.fit(data.frame, order.plan, request.method.scale)
    notes, dsel = [], None
    if order.dsel:
        region = read_labelled(files, order.dsel, target, None)
        encoded = encoder.from_frame(region.frame)
        notes += [f"DSEL: {note}" for note in (*region.warnings, *encoded.warnings)]
        dsel = (encoded.X, region.y)
    X = encoder.from_frame(data.frame).X
    training = Training(X, data.y, len(target.classes), data.weight, request.seed, dsel)
    report(READING)
    with reporting(lambda done: report(READING + FITTING * done)), _explained(notes):
        predictor = request.method.fit(training)
    renumbered = not np.array_equal(region.rows, np.arange(len(region.y)))
    model = FittedModel(
        encoder=encoder,
        target=target,
        predictor=predictor,
        decision=request.decision.costs
        if isinstance(request.decision, Costs)
        else request.decision,
        source_rows=region.rows if renumbered and "neighbours" in predictor.outputs else None,
    )
    return model, len(data.y), notes


def read_labelled(
    files: FileStore, dataset: Dataset, target: Target, weight: str | None
) -> Labelled:
    with scan(files, dataset) as table:
        return labelled(table, dataset.info, target, weight)


@cache
def libraries() -> dict[str, str]:
    return {name: version(name) for name in ("ordsel", "scikit-learn", "numpy", "numba", "polars")}


def with_labels(value: Any, classes: Sequence[Label], key: str = "") -> Any:
    """A predictor's description, with labels where it has class positions."""
    if isinstance(value, dict):
        return {name: with_labels(item, classes, name) for name, item in value.items()}
    if isinstance(value, list):
        return [with_labels(item, classes, key) for item in value]
    return classes[value] if key in ("lower", "upper", "class") else value


@contextmanager
def _explained(notes: list[str]) -> Iterator[None]:
    """Pass on to the caller what the learners have to say about the data."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            yield
        except Refusal as refusal:
            raise refused(refusal) from refusal
        except ValueError as error:
            # This is how scikit-learn refuses data or a combination of parameters.
            raise refused(Refusal(f"The method cannot be fitted on this data: {error}")) from error
    if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
        notes.append("A learner stopped before it converged. A higher `max_iter` may fit better.")
