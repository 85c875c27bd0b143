"""What a kind of job provides, and what it is given."""

import hashlib
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import joblib
import sqlalchemy as sa

from ordsel_server.storage.files import FileStore


@dataclass(frozen=True)
class Idempotency:
    """A caller's `Idempotency-Key`, and the request that came with it, as digests."""

    key: str
    fingerprint: str

    @classmethod
    def of(cls, caller: str, key: str, request: str) -> Idempotency:
        texts = (f"{caller}\n{key}", request)
        return cls(*(hashlib.sha256(text.encode()).hexdigest() for text in texts))


@dataclass(frozen=True)
class NewJob:
    kind: str
    payload: dict[str, Any]
    # Keys of the files that must stay until the job ends.
    inputs: Sequence[str]
    warnings: Sequence[str] = ()
    model: str | None = None
    # Chooses the job's `version`, in the transaction that queues it.
    version: Callable[[sa.Connection], int] | None = None
    idempotency: Idempotency | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Work:
    """One attempt at a job. A file written to `output` is swept unless the commit publishes it."""

    id: str
    payload: dict[str, Any]
    model: str | None
    version: int | None
    files: FileStore
    output: str
    scratch: Path


@dataclass(frozen=True)
class Finished:
    result: dict[str, Any]
    warnings: Sequence[str] = ()


# None if the outcome is out of date, so that the job must run again.
Commit = Callable[[sa.Connection], Finished | None]


class JobKind(Protocol):
    @property
    def run(self) -> Callable[[Work], Any]:
        """A module-level function for the worker. It may run again after a crash.

        `worker_main.report` takes its progress. Through joblib it has all cores, or a Dask
        cluster: so a task that it spreads must carry its inputs and return its result.
        """

    def prepare(self, work: Work, outcome: Any) -> Commit:
        """In the server, after `run`. The commit happens once, with the job's success."""


def perform(run: Callable[[Work], Any], work: Work, dask_scheduler: str | None) -> Any:
    """What the worker process calls for every job."""
    if dask_scheduler is None:
        # Without a named backend, joblib drops n_jobs for work that prefers threads.
        with joblib.parallel_config("threading", n_jobs=joblib.cpu_count()):
            return run(work)
    from ordsel_server.jobs.cluster import connected  # Dask is an extra

    with connected(dask_scheduler) as cluster, joblib.parallel_config(cluster):
        return run(work)
