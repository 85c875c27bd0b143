from dataclasses import dataclass, replace
from functools import partial

import sqlalchemy as sa

from ordsel.tables.spelling import fold, listing
from ordsel_server.datasets.service import Datasets
from ordsel_server.jobs import store as jobs
from ordsel_server.jobs.kinds import Commit, Finished, Idempotency, NewJob, Work
from ordsel_server.jobs.schemas import Job
from ordsel_server.jobs.service import Jobs
from ordsel_server.registry import store
from ordsel_server.registry.cache import ModelCache
from ordsel_server.registry.fitting.planning import make_payload
from ordsel_server.registry.fitting.schemas import FitPayload, FitRequest
from ordsel_server.registry.fitting.task import Fitted, run_fit
from ordsel_server.registry.interface import Interface
from ordsel_server.registry.promotion import (
    FIT,
    Callers,
    Standing,
    Verdict,
    go_live,
    later_decision,
    refusal,
)
from ordsel_server.registry.schemas import FitResult
from ordsel_server.registry.versions import Version
from ordsel_server.storage.catalogue import Catalogue
from ordsel_server.storage.files import FileStore

KIND = FIT


@dataclass
class Fitting:
    """Accepts fits, and is their `JobKind`."""

    run = staticmethod(run_fit)

    catalogue: Catalogue
    files: FileStore
    datasets: Datasets
    jobs: Jobs
    cache: ModelCache

    def submit(
        self,
        name: str,
        request: FitRequest,
        idempotency: Idempotency | None = None,
        id: str | None = None,
    ) -> Job:
        if earlier := self.jobs.replay(idempotency):
            return earlier
        payload = make_payload(request, self.datasets.get, self.files)
        standing = Standing()
        if request.promote is None:
            callers = Callers.of(name, self.catalogue, self.cache)
            if callers.interface:
                payload = self._without_unsent(request, payload, callers.interface)
                payload.plan = callers.interface.lend_formats(payload.plan)
            if why := callers.verdict(Interface.of_plan(payload.plan, request.coverage)).objection:
                raise refusal(why)
            standing = callers.standing
        new = NewJob(
            KIND,
            payload.model_dump(mode="json") | standing.fields(),
            inputs=[data.file.key for data in (payload.dataset, payload.dsel) if data],
            warnings=payload.plan.warnings,
            model=name,
            version=lambda db: store.next_number(db, name),
            idempotency=idempotency,
        )
        return self.jobs.submit(replace(new, id=id or new.id))

    def _without_unsent(
        self, request: FitRequest, payload: FitPayload, live: Interface
    ) -> FitPayload:
        """A request that names no such column keeps serving the callers that it has served."""
        named = set(map(fold, [*request.text, *request.monotone, *(request.features or ())]))
        unsent = [name for name in live.unsent(payload.plan) if fold(name) not in named]
        if not 0 < len(unsent) < len(payload.plan.columns):
            return payload
        request = request.model_copy(update={"ignore": [*request.ignore, *unsent]})
        payload = make_payload(request, self.datasets.get, self.files)
        payload.plan.warnings.append(
            f"Left out {listing(unsent)}, which callers of the live version do not send. To learn "
            "from such a column, set `promote` to true, or to false to store the new version."
        )
        return payload

    def prepare(self, work: Work, outcome: Fitted) -> Commit:
        assert work.model
        assert work.version
        version = Version(work.model, work.version, outcome.file)
        # Read back before it is acknowledged, and warm before it goes live.
        if outcome.description.request["promote"] is False:
            version.read(work.files)
        else:
            self.cache.load(version)
        verdict = None
        if outcome.description.request["promote"] is None:
            callers = Callers.of(work.model, self.catalogue, self.cache)
            verdict = callers.verdict(Interface.of_model(self.cache.load(version)))
        return partial(_commit, work.id, version, outcome, verdict)


def _commit(
    job: str, version: Version, fitted: Fitted, breakage: Verdict | None, db: sa.Connection
) -> Finished | None:
    """There is no `breakage` to consider if the request has set `promote`."""
    name, about, notes = version.model, fitted.description, list(fitted.warnings)
    wanted = about.request["promote"] is not False
    held_back = later_decision(db, job, version) if wanted else None
    if breakage and not held_back and (live := store.live_number(db, name)):
        if breakage.live == live and breakage.objection and fitted.comparison is None:
            raise refusal(breakage.objection)  # an import, which loses no work by it
        comparison = fitted.comparison or Verdict(live)
        if breakage.live != live or (comparison.live != live and not breakage.objection):
            jobs.amend(db, name, [FIT], Standing.now(db, name).fields())
            return None
        held_back = breakage.objection or comparison.objection
        notes += filter(None, [comparison.warning])
    store.add(db, version, about.request["method"]["kind"], about)
    if goes_live := wanted and not held_back:
        go_live(db, name, version.number)
    if held_back:
        notes.append(
            f"{held_back} This version is stored, but not live. To promote it anyway, send "
            f'{{"version": {version.number}}} to PUT /v1/models/{name}/live.'
        )
    own = {"validation": about.validation, "search": about.search}
    result = FitResult(model=name, version=version.number, live=goes_live, **own)
    return Finished(result.model_dump(mode="json"), notes)
