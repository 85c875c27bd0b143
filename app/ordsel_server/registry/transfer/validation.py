"""An export comes from anybody. This is all that it must pass before it becomes a version."""

from typing import Any, BinaryIO

import numpy as np
import orjson
from pydantic import ValidationError

from ordsel.core.decision import Costs
from ordsel.core.errors import Invalid
from ordsel.core.storable import Storable
from ordsel.evaluation.members import members_of
from ordsel.exporting import archive
from ordsel.exporting.description import Origin
from ordsel.frozen.thresholds import LinearThresholds
from ordsel.model import MODEL_FORMAT, FittedModel
from ordsel.tables.spelling import fold, show
from ordsel_server.registry.fitting.schemas import FitRequest
from ordsel_server.registry.fitting.task import facts_of
from ordsel_server.registry.schemas import Description, ModelDescription

# What the catalogue says of a version stays behind.
_CATALOGUED = ModelDescription.model_fields.keys() - Description.model_fields.keys()
_OF_PYTHON = "dataset", "target", "decision", "coverage"
# Trial rows are scaled by each of these, to reach the middle and the edges of the model.
_SCALES = (0, 0.1, 1, 3, 1e3)


def export_of(model: FittedModel, description: Description) -> archive.Export:
    recorded = description.model_dump(mode="json", exclude=_CATALOGUED)
    return archive.Export(format=MODEL_FORMAT, description=recorded, model=model.dump())


def read_validated(file: BinaryIO) -> tuple[FittedModel, Description]:
    try:
        export = archive.Export.model_validate(archive.read(file))
        if export.format > MODEL_FORMAT:
            raise Invalid(
                "The model comes from a later release of Ordsel. Upgrade this service.",
                code="export_too_new",
            )
        # Overflow and the like would only warn. What matters of them shows in the trial.
        with np.errstate(all="ignore"):
            model = FittedModel.load(export.model)
            _check_numbers(model)
            _try_out(model)
            description = _checked_description(export.description, model)
    except ValidationError as error:
        first = error.errors()[0]
        place = show(".".join([error.title, *map(str, first["loc"])]))
        raise _refusal(f"{place}: {first['msg'].removeprefix('Value error, ')}") from error
    # Parts that do not fit can fail in any way, even while they are being compared.
    except (ValueError, LookupError, ArithmeticError, TypeError, AttributeError) as error:
        raise _refusal(str(error)) from error
    except (MemoryError, RecursionError) as error:
        raise _refusal("it is too large or too deeply nested to answer a row") from error
    return model, description


def _check_numbers(model: FittedModel) -> None:
    for part in model.parts():
        for name, values in part if isinstance(part, Storable) else ():
            if not isinstance(values, np.ndarray):
                continue
            if name == "splits":  # an infinite threshold sends every row one way
                fine = ~np.isnan(values["threshold"])
            else:  # a bias of minus infinity rules a class out
                fine = values < np.inf if name == "bias" else np.isfinite(values)
            if not fine.all():
                raise ValueError(f"`{name}` holds NaN or infinity")


def _checked_description(recorded: dict[str, Any], model: FittedModel) -> Description:
    """Whatever the model can say of itself is taken from it, and the file must not contradict."""
    request = FitRequest.model_validate(recorded.get("request"))
    target, facts = model.target, facts_of(model, request.method)
    own = {name: recorded[name] for name in Description.model_fields if name in recorded}
    pool, filled = members_of(model.predictor), request.model_dump(mode="json")
    if own.get("python") and not own.get("search"):
        # A request cannot name its learners, and the defaults would tell of others.
        filled = {name: filled[name] for name in _OF_PYTHON} | {
            "method": {"kind": request.method.kind}
        }
        if pool:
            learners = Origin.model_validate(own["python"]).learners
            facts["members"] = [{"index": i, "kind": kind} for i, kind in enumerate(learners)]
    description = Description(**own | facts | {"request": filled})
    description.model_dump_json()  # raises on an array
    n, held_out, table = len(target.classes), description.held_out, description.coefficient_table
    decision = request.decision.costs if isinstance(request.decision, Costs) else request.decision
    # By their spelling, since True == 1 in Python but not in JSON.
    agreed = {name: _spelled(recorded.get(name, x)) == _spelled(x) for name, x in facts.items()}
    agreed |= {
        "outputs": set(recorded.get("outputs", ())) <= set(model.outputs),
        "held_out": not held_out or [*map(len, held_out.confusion)] == [n] * n,
        "held_out.sets": not (held_out and held_out.sets)
        or len(held_out.sets.coverage_by_class) == n,
        "coefficient_table": not table
        or (
            any(isinstance(part, LinearThresholds) for part in model.parts())
            and {term.feature for term in table.terms} <= set(description.features)
        ),
        "request.target": fold(target.name) in (fold(request.target), f"column {request.target}"),
        "request.decision": decision == model.decision,
        "request.coverage": request.coverage == model.coverage,
        "request.method": request.method.needs_order == ("cumulative" in model.outputs),
        "request.method.pool": not pool or pool.shape.members == len(facts.get("members", ())),
    }
    for name, same in agreed.items():
        if not same:
            raise ValueError(f"its description and its model differ in `{name}`")
    return description


def _try_out(model: FittedModel) -> None:
    rows = np.random.default_rng(0).normal(size=(4, model.encoder.width))
    blank = model.encoder.from_rows([[None] * len(model.encoder.features)]).X
    typical = model.reference.rows if model.reference else blank
    trials = np.vstack([blank, typical, *(rows * scale for scale in _SCALES)])
    answer = model.predict(trials, model.direct_outputs)
    probabilities = answer["probabilities"]
    if (
        probabilities.shape[1] != len(model.target.classes)
        or not (probabilities >= 0).all()
        or not np.allclose(probabilities.sum(axis=1), 1)
        or not all(np.isfinite(values).all() for values in answer.values())
        or not 0 <= model.cost < np.inf
    ):
        raise ValueError("its answers to trial rows are not probabilities")


def _spelled(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _refusal(cause: str) -> Invalid:
    return Invalid(
        f"The export is not a valid model: {cause[:300].rstrip('.')}. Export it again.",
        code="invalid_export",
    )
