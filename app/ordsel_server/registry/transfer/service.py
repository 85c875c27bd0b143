import asyncio
from collections.abc import AsyncIterable, Callable, Generator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ordsel.exporting import archive
from ordsel.model import FittedModel
from ordsel_server.datasets.uploads import Uploads
from ordsel_server.jobs.kinds import Commit, Idempotency, NewJob, Work
from ordsel_server.jobs.schemas import Job
from ordsel_server.jobs.service import Jobs
from ordsel_server.registry import store
from ordsel_server.registry.fitting.service import Fitting
from ordsel_server.registry.fitting.task import Fitted
from ordsel_server.registry.promotion import IMPORT
from ordsel_server.registry.serving import Serving
from ordsel_server.registry.transfer.validation import export_of, read_validated
from ordsel_server.registry.versions import Version, save_model
from ordsel_server.storage.files import StoredFile
from ordsel_server.storage.storage import Storage

KIND = IMPORT

# A version, and the size and bytes of its file.
Exported = tuple[Version, int, Generator[bytes]]


class ImportPayload(BaseModel):
    file: StoredFile
    promote: bool | None


def run_import(work: Work) -> Fitted:
    payload = ImportPayload.model_validate(work.payload)
    with work.files.open(payload.file, "the export") as file:
        model, description = read_validated(file)
    description.request["promote"] = payload.promote
    return Fitted(save_model(model, work.files, work.output, work.scratch), description, [])


@dataclass(frozen=True)
class Transfer:
    """Exports versions, and is the `JobKind` of imports.

    An import is a job so that a stranger's model first runs in a worker, under a job's limits.
    """

    run = staticmethod(run_import)

    storage: Storage
    uploads: Uploads
    serving: Serving
    jobs: Jobs
    fitting: Fitting

    async def export(self, name: str, number: int | None) -> Exported:
        def write(version: Version, model: FittedModel) -> Exported:
            with self.storage.catalogue.read() as db:
                description = store.describe(db, name, version.number)
                # Where the file goes, there may be no dataset to cross-validate on.
                model = model.but(quantifier=model.quantifier or store.quantifier(db, version))
            return version, *archive.write(dict(export_of(model, description)))

        async def act(version: Version, model: FittedModel) -> Exported:
            return await asyncio.to_thread(write, version, model)

        return await self.serving.use(name, number, act)

    async def receive(
        self,
        name: str,
        content: AsyncIterable[bytes],
        promote: bool | None,
        idempotency: Callable[[str], Idempotency | None],
    ) -> Job:
        """`idempotency` is given a digest of the request."""
        async with self.uploads.receive(content, f"{promote}\n".encode()) as (path, digest):
            return await asyncio.to_thread(self._submit, name, path, promote, idempotency(digest))

    def _submit(
        self, name: str, path: Path, promote: bool | None, idempotency: Idempotency | None
    ) -> Job:
        with path.open("rb") as file:
            archive.check_signature(file)
        with self.storage.reserved() as key:
            payload = ImportPayload(file=self.storage.files.put(path, key), promote=promote)
            new = NewJob(
                KIND,
                payload.model_dump(mode="json"),
                inputs=[key],
                model=name,
                version=lambda db: store.next_number(db, name),
                idempotency=idempotency,
            )
            return self.jobs.submit(new)

    def prepare(self, work: Work, outcome: Fitted) -> Commit:
        return self.fitting.prepare(work, outcome)
