"""Jobs in the catalogue. Functions that change them expect a write transaction."""

import time
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from ordsel.core.errors import Invalid, Problem
from ordsel_server.errors import Conflict, NotFound, ProblemDetails
from ordsel_server.jobs.kinds import Idempotency, NewJob
from ordsel_server.jobs.schemas import ACTIVE, Job, JobQuery, Status
from ordsel_server.storage import holds, schema
from ordsel_server.storage.catalogue import Row
from ordsel_server.storage.schema import jobs, servers

_SHOWN = sa.select(*(jobs.c[name] for name in Job.model_fields))


def get(db: sa.Connection, id: str) -> Job:
    row = db.execute(_SHOWN.where(jobs.c.id == id)).mappings().first()
    if row is None:
        raise NotFound(
            f"There is no job {id!r}. GET /v1/jobs lists those that are kept.", code="job_not_found"
        )
    return Job.model_validate(row)


def listing(query: JobQuery) -> sa.Select[Any]:
    chosen = _SHOWN.filter_by(**query.model_dump(include={"status", "kind"}, exclude_none=True))
    return chosen.order_by(jobs.c.created_at.desc(), jobs.c.id)


def counts(db: sa.Connection) -> dict[str, int]:
    query = sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status)
    return dict(db.execute(query).all())


def replay(db: sa.Connection, idempotency: Idempotency | None) -> Job | None:
    """The job that an earlier request with this key made."""
    if idempotency is None:
        return None
    same_key = jobs.c.idempotency_key == idempotency.key
    row = db.execute(sa.select(jobs.c.id, jobs.c.fingerprint).where(same_key)).first()
    if row and row.fingerprint != idempotency.fingerprint:
        raise Invalid(
            "This Idempotency-Key was used for a different request. Choose a new one.",
            code="idempotency_key_reused",
        )
    return get(db, row.id) if row else None


def add(db: sa.Connection, new: NewJob) -> Job:
    for key in set(new.inputs):
        if not db.scalar(sa.select(sa.exists().where(schema.holds.c.file == key))):
            raise Conflict(
                "The job's data was replaced or deleted just now. Send it again.",
                code="dataset_changed",
            )
        holds.hold(db, holder(new.id), key)
    row = {"id": new.id, "kind": new.kind, "payload": new.payload, "model": new.model}
    idempotency = asdict(new.idempotency) if new.idempotency else {}
    db.execute(
        sa.insert(jobs).values(
            **row,
            status="queued",
            version=new.version(db) if new.version else None,
            warnings=list(new.warnings),
            progress=0,
            attempts=0,
            crashes=0,
            idempotency_key=idempotency.get("key"),
            fingerprint=idempotency.get("fingerprint"),
            created_at=time.time(),
        )
    )
    return get(db, new.id)


def holder(id: str) -> str:
    """What holds a job's inputs."""
    return f"job/{id}"


def result_holder(id: str) -> str:
    """What holds a file that is to last as long as the job's record."""
    return holds.RESULT + id


def next_queued(db: sa.Connection, kinds: Collection[str]) -> str | None:
    queued = sa.select(jobs.c.id).where(jobs.c.status == "queued", jobs.c.kind.in_(kinds))
    return db.scalars(queued.order_by(jobs.c.created_at).limit(1)).first()


def claim(db: sa.Connection, id: str, server: str) -> Row:
    started = {"status": "running", "server": server, "started_at": time.time()}
    update(db, id, attempts=jobs.c.attempts + 1, **started)
    return db.execute(sa.select(jobs).where(jobs.c.id == id)).mappings().one()


def is_current(db: sa.Connection, attempt: Row) -> bool:
    """Whether an attempt still counts: the job was neither cancelled nor handed to another."""
    same = [jobs.c[name] == attempt[name] for name in ("id", "status", "server", "attempts")]
    return bool(db.scalar(sa.select(sa.exists().where(*same))))


def orphans(db: sa.Connection, server: str, in_hand: Collection[str]) -> list[Row]:
    """Running jobs that nobody is working on."""
    gone = jobs.c.server.not_in(sa.select(servers.c.id))
    dropped = (jobs.c.server == server) & jobs.c.id.not_in(in_hand)
    query = sa.select(*jobs.c["id", "kind", "attempts"]).where(jobs.c.status == "running")
    return list(db.execute(query.where(gone | dropped)).mappings())


def update(db: sa.Connection, id: str, **values: Any) -> None:
    db.execute(sa.update(jobs).where(jobs.c.id == id, jobs.c.status.in_(ACTIVE)).values(**values))


def payload(db: sa.Connection, id: str) -> dict[str, Any]:
    """As it is now, which `amend` may have changed since the attempt began."""
    return dict(db.scalars(sa.select(jobs.c.payload).where(jobs.c.id == id)).one())


def amend(db: sa.Connection, model: str, kinds: Collection[str], fields: dict[str, Any]) -> None:
    """Set fields in the payloads of a model's unfinished jobs."""
    chosen = jobs.c.model == model, jobs.c.kind.in_(kinds), jobs.c.status.in_(ACTIVE)
    for id in db.scalars(sa.select(jobs.c.id).where(*chosen)).all():
        update(db, id, payload=payload(db, id) | fields)


def requeue(db: sa.Connection, id: str, **values: Any) -> None:
    update(db, id, status="queued", server=None, progress=0, **values)


def end(db: sa.Connection, id: str, status: Status, **values: Any) -> None:
    update(db, id, status=status, finished_at=time.time(), payload={}, **values)
    holds.release(db, holder(id))


def fail(db: sa.Connection, id: str, problem: Problem) -> None:
    end(db, id, "failed", error=ProblemDetails.of(problem).model_dump())


def forget(db: sa.Connection, before: float) -> None:
    old = jobs.c.finished_at < before
    for id in db.scalars(sa.select(jobs.c.id).where(old)).all():
        holds.release(db, result_holder(id))
    db.execute(sa.delete(jobs).where(old))
