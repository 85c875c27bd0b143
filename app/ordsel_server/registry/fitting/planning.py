"""Everything that can be checked before a fit is queued."""

from collections.abc import Callable

from ordsel.auto.search import AutoSpec
from ordsel.core.decision import Costs, default_decision
from ordsel.core.errors import Invalid, Refusal
from ordsel.core.training import Outline
from ordsel.evaluation.calibration import Scaling
from ordsel.features import Plan, plan_fit
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.datasets.tables import scan
from ordsel_server.registry.fitting.schemas import FitPayload, FitRequest, Learning
from ordsel_server.storage.files import FileStore


def make_payload(
    request: FitRequest, find: Callable[[str], Dataset], files: FileStore
) -> FitPayload:
    dataset = find(request.dataset)
    dsel = find(name) if (name := request.method.dsel_dataset) else None
    plan = make_plan(request, dataset, files, request.method.needs_order)
    try:
        if plan.monotone:
            request.method.check_constraints()
        method = request.method.resolve(outline_of(request, plan, dsel))
    except Refusal as refusal:
        raise refused(refusal) from refusal
    decision = request.decision
    if not isinstance(asked := request.method, AutoSpec):
        decision = decision or default_decision(bool(plan.monotone))
    elif request.class_order is None:
        plan.warnings += asked.guessed_family(plan)
    request = request.model_copy(update={"method": method, "decision": decision})
    return FitPayload(request=request, plan=plan, dataset=dataset, dsel=dsel)


def make_plan(request: Learning, dataset: Dataset, files: FileStore, needs_order: bool) -> Plan:
    with scan(files, dataset, verify=False) as table:
        plan = plan_fit(
            table,
            dataset.info,
            target=request.target,
            features=request.features,
            ignore=request.ignore,
            categorical=request.categorical,
            text=request.text,
            ordered=request.ordered,
            monotone=request.monotone,
            weight=request.weight,
            group=request.group,
            time=request.time,
            class_order=request.class_order,
            needs_order=needs_order or request.decision == "median",
        )
    n = len(plan.classes)
    if isinstance(request.decision, Costs) and [*map(len, request.decision.costs)] != [n] * n:
        message = f"`costs` must be {n} rows of {n} numbers, for the classes {plan.classes}."
        raise Invalid.at(message, field="decision.costs")
    if isinstance(request.calibrate, Scaling) and len(request.calibrate.bias) != n:
        message = f"`bias` must be {n} numbers, for the classes {plan.classes}."
        raise Invalid.at(message, field="calibrate.bias")
    return plan


def outline_of(request: Learning, plan: Plan, dsel: Dataset | None) -> Outline:
    return Outline(
        class_counts=tuple(plan.class_counts),
        n_features=plan.width,
        weighted=request.weight is not None,
        dsel_rows=dsel.info.rows if dsel else None,
        ordered=plan.order_given,
        has_costs=request.has_costs,
        constrained=bool(plan.monotone),
    )


def refused(refusal: Refusal) -> Invalid:
    return Invalid.at(str(refusal), field="method", code="method_refused")
