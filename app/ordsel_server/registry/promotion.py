"""Which version goes live.

A job that will add a version is told, through its payload, what happens to the model meanwhile.
The catalogue's transactions put those events in order, so no clock is asked.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter

from ordsel.catalogue import MethodRequest
from ordsel.core.errors import Invalid
from ordsel.methods.base import Method
from ordsel.refit_check import Incumbent, Refit, objection
from ordsel_server.errors import Conflict, Damaged
from ordsel_server.jobs import store as jobs
from ordsel_server.jobs.kinds import Work
from ordsel_server.registry import store
from ordsel_server.registry.cache import ModelCache
from ordsel_server.registry.interface import Interface
from ordsel_server.registry.versions import Version
from ordsel_server.storage.catalogue import Catalogue

FIT, IMPORT = "fit", "import"

_METHOD: TypeAdapter[Method] = TypeAdapter(MethodRequest)


class Live(BaseModel):
    """The live version, as a worker needs to know it."""

    version: Version
    method: dict[str, Any] | None = None  # None if no request could fit it again
    rows: int


class Standing(BaseModel):
    """The fields that a job's payload has beside its request."""

    live: Live | None = None
    promoted_by_hand: int | None = None

    @classmethod
    def now(cls, db: sa.Connection, name: str) -> Self:
        if (number := store.live_number(db, name)) is None:
            return cls()
        about, version = store.describe(db, name, number), store.locate(db, name, number)
        method = None if about.python and not about.search else about.request["method"]
        return cls(live=Live(version=version, method=method, rows=about.dataset.rows))

    def fields(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Verdict(NamedTuple):
    """Of a new version beside the live one with this number."""

    live: int | None = None
    objection: str | None = None
    warning: str | None = None


@dataclass(frozen=True)
class Callers:
    """Those of a model's live version."""

    standing: Standing
    interface: Interface | None

    @classmethod
    def of(cls, name: str, catalogue: Catalogue, cache: ModelCache) -> Self:
        with catalogue.read() as db:
            standing = Standing.now(db, name)
            if (live := standing.live) is None:
                return cls(standing, None)
            about = store.describe(db, name, live.version.number)
        try:
            return cls(standing, Interface.of_model(cache.load(live.version)))
        except Damaged, Conflict:
            return cls(standing, Interface.of_description(about))

    def verdict(self, new: Interface) -> Verdict:
        if not (self.standing.live and self.interface):
            return Verdict()
        number, changes = self.standing.live.version.number, list(self.interface.changes(new))
        why = f"This would break callers of the live version {number}: {'; '.join(changes[:5])}."
        return Verdict(number, why if changes else None)


def refusal(objection: str) -> Conflict:
    remedy = "Set `promote` to true to go live anyway, or to false to store it."
    return Conflict.at(objection, remedy, field="promote", code="breaks_callers")


def compare(work: Work, new: Refit) -> Verdict:
    """In the worker, which has the data: whether a fit is plainly worse than the live version."""
    if (live := Standing.model_validate(work.payload).live) is None:
        return Verdict()
    number = live.version.number
    try:
        model = live.version.read(work.files)
        if any(Interface.of_model(model).changes(Interface.of_model(new.model))):
            return Verdict(number)  # `Callers` will object
        if live.method is None:
            raise Invalid("That version was fitted in Python.")
        old = Incumbent(model, _METHOD.validate_python(live.method), live.rows)
        return Verdict(number, objection(old, new))
    # A version that is past use must not stand in the way of its replacement.
    except (Damaged, Conflict, Invalid, ValueError) as error:
        return Verdict(number, warning=f"It could not be compared with version {number}. {error}")


def go_live(db: sa.Connection, name: str, number: int, *, by_hand: bool = False) -> None:
    store.set_live(db, name, number)
    standing = Standing.now(db, name)
    standing.promoted_by_hand = number if by_hand else None
    jobs.amend(db, name, (FIT, IMPORT), standing.fields())


def later_decision(db: sa.Connection, job: str, version: Version) -> str | None:
    """What has been decided since the job was accepted, which even `promote` does not undo."""
    if number := Standing.model_validate(jobs.payload(db, job)).promoted_by_hand:
        return f"Version {number} was promoted by hand after this one was asked for."
    if (live := store.live_number(db, version.model) or 0) > version.number:
        return f"Version {live}, which was asked for later, is live already."
    return None
