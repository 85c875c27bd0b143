from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ordsel.core.errors import Refusal
from ordsel.core.metrics import ORDINAL_METRICS, default_metric
from ordsel.learners.linear import LogisticRegression
from ordsel.learners.trees import RandomForest
from ordsel.methods.base import Method
from ordsel.methods.blend import Blend, Part
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.datasets.service import Datasets
from ordsel_server.evaluation.schemas import Entrant, EvaluationPayload, EvaluationRequest, Refused
from ordsel_server.evaluation.task import AVERAGE, all_refused, pool_recipe, run_evaluation
from ordsel_server.jobs.kinds import Commit, Finished, Idempotency, NewJob, Work
from ordsel_server.jobs.schemas import Job
from ordsel_server.jobs.service import Jobs
from ordsel_server.registry.fitting.planning import make_plan, outline_of
from ordsel_server.storage.files import FileStore

KIND = "evaluation"


@dataclass(frozen=True)
class Evaluations:
    """Accepts evaluations, and is their `JobKind`."""

    run = staticmethod(run_evaluation)

    files: FileStore
    datasets: Datasets
    jobs: Jobs

    def submit(self, request: EvaluationRequest, idempotency: Idempotency | None = None) -> Job:
        if earlier := self.jobs.replay(idempotency):
            return earlier
        payload = make_payload(request, self.datasets.get, self.files)
        stored, warnings = payload.model_dump(mode="json"), payload.plan.warnings
        new = NewJob(KIND, stored, inputs_of(payload), warnings, idempotency=idempotency)
        return self.jobs.submit(new)

    def prepare(self, work: Work, outcome: Finished) -> Commit:
        return lambda _: outcome


def inputs_of(payload: EvaluationPayload) -> list[str]:
    tables = (payload.dataset, *(entrant.dsel for entrant in payload.entrants))
    return [table.file.key for table in tables if table]


def make_payload(
    request: EvaluationRequest, find: Callable[[str], Dataset], files: FileStore
) -> EvaluationPayload:
    dataset = find(request.dataset)
    needs_order = request.metric in ORDINAL_METRICS or any(m.needs_order for m in request.methods)
    plan = make_plan(request, dataset, files, needs_order)

    entrants, refused = [], []
    for name, method, baseline in _entrants(request.methods):
        dsel = find(method.dsel_dataset) if method.dsel_dataset else None
        try:
            if plan.monotone and not baseline:
                method.check_constraints()
            resolved = method.resolve(outline_of(request, plan, dsel))
            entrants.append(Entrant(name=name, method=resolved, baseline=baseline, dsel=dsel))
        except Refusal as refusal:
            refused.append(Refused(name=name, detail=str(refusal)))
    if all(entrant.baseline for entrant in entrants):
        raise all_refused(refused)
    return EvaluationPayload(
        request=request,
        plan=plan,
        dataset=dataset,
        metric=request.metric or default_metric(plan.order_given, request.has_costs),
        group=plan.group,
        entrants=entrants,
        refused=refused,
    )


def _entrants(methods: Sequence[Method]) -> list[tuple[str, Method, bool]]:
    """The name of each method to fit, and whether it is a baseline."""
    kinds = Counter(method.kind for method in methods)
    asked = [
        (method.kind if kinds[method.kind] == 1 else f"{method.kind}[{index}]", method, False)
        for index, method in enumerate(methods)
    ]
    learners = (LogisticRegression(), RandomForest())
    baselines = {str(learner.kind): Blend(of=[Part(member=learner)]) for learner in learners}
    # A method's own pool is averaged as it was fitted. Otherwise the default pool stands in.
    if not any(map(pool_recipe, methods)):
        baselines[AVERAGE] = Blend()
    return [*asked, *((name, method, True) for name, method in baselines.items())]
