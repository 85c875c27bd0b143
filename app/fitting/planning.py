"""Everything that can be checked before a fit is queued."""

from collections.abc import Callable

from app.datasets.schemas import Dataset
from app.datasets.tables import scan
from app.errors import Fault, Invalid
from app.features import plan_fit
from app.fitting.schemas import FitRequest, Order
from app.storage.files import FileStore
from models.decision import Costs
from models.training import Outline, Refusal


def make_order(request: FitRequest, find: Callable[[str], Dataset], files: FileStore) -> Order:
    dataset = find(request.dataset)
    dsel = find(name) if (name := request.method.dsel_dataset) else None
    with scan(files, dataset, verify=False) as table:
        plan = plan_fit(
            table,
            dataset.info,
            target=request.target,
            features=request.features,
            ignore=request.ignore,
            categorical=request.categorical,
            weight=request.weight,
            class_order=request.class_order,
            needs_order=request.method.needs_order or request.decision == "median",
        )
    n = len(plan.classes)
    if isinstance(request.decision, Costs) and [*map(len, request.decision.costs)] != [n] * n:
        message = f"`costs` must be {n} rows of {n} numbers, for the classes {plan.classes}."
        raise Invalid(message, Fault(field="decision.costs", message=message))
    outline = Outline(
        class_counts=tuple(plan.class_counts),
        n_features=plan.width,
        weighted=request.weight is not None,
        dsel_rows=dsel.info.rows if dsel else None,
    )
    try:
        method = request.method.resolve(outline)
    except Refusal as refusal:
        raise refused(refusal) from refusal
    request = request.model_copy(update={"method": method})
    return Order(request=request, plan=plan, dataset=dataset, dsel=dsel)


def refused(refusal: Refusal) -> Invalid:
    return Invalid(str(refusal), Fault(field="method", message=str(refusal)))
