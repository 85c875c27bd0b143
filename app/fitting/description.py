"""What is recorded of a fit."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from app.datasets.schemas import Dataset
from app.evaluation.quality import Quality
from app.fitting.schemas import Order
from app.registry.fitted import FittedModel
from app.registry.schemas import DataUsed, Description, Search
from app.schemas import Label
from models.outcome import Outcome


def describe(
    order: Order, outcome: Outcome, model: FittedModel, rows: int, dsel_rows: int
) -> Description:
    """After a search, the `request` is its winner's."""
    target, encoder, search = model.target, model.encoder, outcome.search
    chosen = {
        "method": outcome.method,
        "decision": outcome.decision,
        "calibrate": outcome.calibrate,
    }
    request = order.request.model_copy(update=chosen).model_dump(mode="json")
    own = with_labels(model.predictor.describe(), target.classes)
    if "coefficients" in own:
        own["encoded_features"] = encoder.encoded_features
    asked = order.request.method.model_dump(mode="json")
    return Description(
        classes=target.classes,
        ordered=target.ordered,
        features=encoder.features,
        feature_types=dict(zip(encoder.features, encoder.types, strict=True)),
        outputs=list(model.outputs),
        request=request,
        dataset=_used(order.dataset, rows),
        dsel_dataset=_used(order.dsel, dsel_rows) if order.dsel else None,
        libraries=libraries(),
        held_out=outcome.held_out and Quality.of(outcome.held_out, target.ordered),
        search=search and Search(**dict(search) | {"request": request}, asked=asked),
        **outcome.method.describe(),
        **own,
    )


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


def _used(dataset: Dataset, rows: int) -> DataUsed:
    return DataUsed(name=dataset.name, checksum=dataset.file.checksum, rows=rows)
