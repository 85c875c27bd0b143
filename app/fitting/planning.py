"""Everything that can be checked before a fit is queued."""

from collections.abc import Callable

from app.datasets.schemas import Dataset
from app.datasets.tables import scan
from app.errors import Fault, Invalid
from app.features import Plan, plan_fit
from app.fitting.schemas import FitRequest, Learning, Order
from app.storage.files import FileStore
from app.tables.spelling import listing
from models.decision import Costs
from models.methods.auto import Auto
from models.training import Outline, Refusal


def make_order(request: FitRequest, find: Callable[[str], Dataset], files: FileStore) -> Order:
    dataset = find(request.dataset)
    dsel = find(name) if (name := request.method.dsel_dataset) else None
    plan = make_plan(request, dataset, files, request.method.needs_order)
    try:
        method = request.method.resolve(outline_of(request, plan, dsel))
    except Refusal as refusal:
        raise refused(refusal) from refusal
    decision = request.decision
    if not isinstance(asked := request.method, Auto):
        decision = decision or "mode"
    elif _overlooks_order(request, asked, plan):
        plan.warnings.append(
            "auto searches the selection methods, since no class order was given. If the "
            f'classes {listing(plan.classes)} go from low to high, set "ordinal": true.'
        )
    request = request.model_copy(update={"method": method, "decision": decision})
    return Order(request=request, plan=plan, dataset=dataset, dsel=dsel)


def make_plan(request: Learning, dataset: Dataset, files: FileStore, needs_order: bool) -> Plan:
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
            needs_order=needs_order or request.decision == "median",
        )
    n = len(plan.classes)
    if isinstance(request.decision, Costs) and [*map(len, request.decision.costs)] != [n] * n:
        message = f"`costs` must be {n} rows of {n} numbers, for the classes {plan.classes}."
        raise Invalid(message, Fault(field="decision.costs", message=message))
    return plan


def outline_of(request: Learning, plan: Plan, dsel: Dataset | None) -> Outline:
    return Outline(
        class_counts=tuple(plan.class_counts),
        n_features=plan.width,
        weighted=request.weight is not None,
        dsel_rows=dsel.info.rows if dsel else None,
        ordered=request.gives_order,
    )


def _overlooks_order(request: FitRequest, auto: Auto, plan: Plan) -> bool:
    settled = auto.ordinal is not None or auto.needs_order or request.gives_order
    return plan.ordered and len(plan.classes) > 2 and not settled


def refused(refusal: Refusal) -> Invalid:
    return Invalid(str(refusal), Fault(field="method", message=str(refusal)))
