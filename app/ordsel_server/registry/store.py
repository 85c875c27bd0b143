"""Models and versions in the catalogue. Functions that alter them expect `Catalogue.change`."""

import time
from typing import Any

import sqlalchemy as sa

from ordsel.evaluation.prevalence.quantifier import Quantifier
from ordsel_server.errors import NotFound
from ordsel_server.jobs.schemas import ACTIVE
from ordsel_server.registry.schemas import Description, VersionDescription
from ordsel_server.registry.versions import Version
from ordsel_server.storage import holds
from ordsel_server.storage.files import StoredFile
from ordsel_server.storage.schema import jobs, models, versions

_JOINED = versions.join(models, models.c.name == versions.c.model)
_LIVE = (sa.func.coalesce(models.c.live_version, 0) == versions.c.version).label("live")


def unknown(name: str, number: int | None = None) -> NotFound:
    if number is None:
        return NotFound(
            f"There is no model {name!r}. GET /v1/models lists those that exist.",
            code="model_not_found",
        )
    return NotFound(
        f"There is no version {number} of {name!r}. See /v1/models/{name}/versions.",
        code="version_not_found",
    )


def numbers(db: sa.Connection, name: str) -> list[int]:
    query = sa.select(versions.c.version).where(versions.c.model == name)
    if found := sorted(db.scalars(query)):
        return found
    raise unknown(name)


def live_number(db: sa.Connection, name: str) -> int | None:
    return db.scalars(sa.select(models.c.live_version).where(models.c.name == name)).first()


def describe(db: sa.Connection, name: str, number: int) -> VersionDescription:
    shown = (column for column in versions.c if column.name != "assessment")  # may be megabytes
    query = sa.select(*shown, _LIVE).select_from(_JOINED).where(*_is(name, number))
    if (row := db.execute(query).mappings().first()) is None:
        raise unknown(name, number)
    own = {key: row[key] for key in VersionDescription.model_fields if key in row}
    return VersionDescription(**row["description"] | own, name=name)


def quantifier(db: sa.Connection, version: Version) -> Quantifier | None:
    """The one in the version's assessment, if it has been made."""
    found = db.scalar(sa.select(versions.c.assessment).where(versions.c.file == version.file.key))
    return Quantifier.from_json(found["quantifier"]) if found and found.get("quantifier") else None


def locate(db: sa.Connection, name: str, number: int) -> Version:
    query = sa.select(*versions.c["file", "checksum", "format"]).where(*_is(name, number))
    if (row := db.execute(query).first()) is None:
        raise unknown(name, number)
    return Version(name, number, StoredFile(row.file, row.checksum), row.format)


def model_listing() -> sa.Select[Any]:
    shown = (models.c.name, models.c.live_version)
    query = sa.select(*shown, sa.func.max(versions.c.version).label("latest_version"))
    return query.select_from(_JOINED).group_by(*shown).order_by(models.c.name)


def version_listing(name: str) -> sa.Select[Any]:
    query = sa.select(*versions.c["version", "method", "created_at"], _LIVE).select_from(_JOINED)
    return query.where(versions.c.model == name).order_by(versions.c.version)


def index(db: sa.Connection) -> dict[tuple[str, int | None], Version]:
    """Every version by model and number; the live ones also under the number None."""
    found: dict[tuple[str, int | None], Version] = {}
    query = sa.select(*versions.c["model", "version", "file", "checksum", "format"], _LIVE)
    for row in db.execute(query.select_from(_JOINED)):
        version = Version(row.model, row.version, StoredFile(row.file, row.checksum), row.format)
        found[row.model, row.version] = version
        if row.live:
            found[row.model, None] = version
    return found


def next_number(db: sa.Connection, name: str) -> int:
    """Numbers follow the order of requests, and a fit that fails does not use one up."""
    stored = db.scalar(sa.select(models.c.last_version).where(models.c.name == name))
    pending = sa.select(sa.func.max(jobs.c.version)).where(jobs.c.model == name)
    return max(stored or 0, db.scalar(pending.where(jobs.c.status.in_(ACTIVE))) or 0) + 1


def add(db: sa.Connection, version: Version, method: str, description: Description) -> None:
    name, number, file = version.model, version.number, version.file
    last = db.scalar(sa.select(models.c.last_version).where(models.c.name == name))
    if last is None:
        db.execute(sa.insert(models).values(name=name, last_version=number))
    elif number > last:
        db.execute(sa.update(models).where(models.c.name == name).values(last_version=number))
    holds.publish(db, file.key, _holder(name, number))
    db.execute(
        sa.insert(versions).values(
            model=name,
            version=number,
            file=file.key,
            checksum=file.checksum,
            format=version.format,
            method=method,
            description=description.model_dump(mode="json"),
            created_at=time.time(),
        )
    )


def set_live(db: sa.Connection, name: str, number: int | None) -> None:
    db.execute(sa.update(models).where(models.c.name == name).values(live_version=number))


def delete(db: sa.Connection, name: str, number: int) -> None:
    if not db.execute(sa.delete(versions).where(*_is(name, number))).rowcount:
        raise unknown(name, number)
    holds.release(db, _holder(name, number))


def _is(name: str, number: int) -> tuple[sa.ColumnElement[bool], ...]:
    return versions.c.model == name, versions.c.version == number


def _holder(name: str, number: int) -> str:
    return f"version/{name}/{number}"
