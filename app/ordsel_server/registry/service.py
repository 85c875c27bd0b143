from dataclasses import dataclass
from typing import Any

from ordsel_server.errors import Conflict
from ordsel_server.registry import store
from ordsel_server.registry.cache import ModelCache
from ordsel_server.registry.promotion import go_live
from ordsel_server.registry.schemas import ModelDescription, VersionDescription
from ordsel_server.registry.serving import VersionIndex
from ordsel_server.schemas import Paging
from ordsel_server.storage.catalogue import Catalogue
from ordsel_server.storage.watcher import Watcher


@dataclass(frozen=True)
class Registry:
    catalogue: Catalogue
    watcher: Watcher
    index: VersionIndex
    cache: ModelCache

    def listing(self, paging: Paging) -> dict[str, Any]:
        return self.catalogue.page(store.model_listing(), paging)

    def describe(self, name: str) -> ModelDescription:
        with self.catalogue.read() as db:
            numbers, live = store.numbers(db, name), store.live_number(db, name)
            shown = store.describe(db, name, live or numbers[-1])
        return ModelDescription(**dict(shown), live_version=live, versions=numbers)

    def versions(self, name: str, paging: Paging) -> dict[str, Any]:
        page = self.catalogue.page(store.version_listing(name), paging)
        if not page["total"]:
            raise store.unknown(name)
        return page

    def describe_version(self, name: str, number: int) -> VersionDescription:
        with self.catalogue.read() as db:
            return store.describe(db, name, number)

    def promote(self, name: str, number: int) -> ModelDescription:
        self.watcher.poll()
        # Loaded first: a damaged version must not go live, and callers must not wait for it.
        self.cache.load(self.index.resolve(name, number))
        with self.catalogue.change() as db:
            shown = store.describe(db, name, number).model_copy(update={"live": True})
            go_live(db, name, number, by_hand=True)
            numbers = store.numbers(db, name)
        return ModelDescription(**dict(shown), live_version=number, versions=numbers)

    def delete(self, name: str) -> None:
        with self.catalogue.change() as db:
            for number in store.numbers(db, name):
                store.delete(db, name, number)
            store.set_live(db, name, None)

    def delete_version(self, name: str, number: int) -> None:
        with self.catalogue.change() as db:
            if store.live_number(db, name) == number:
                raise Conflict(
                    f"Version {number} of {name!r} is live. Promote another first, "
                    "or delete the whole model.",
                    code="version_is_live",
                )
            store.delete(db, name, number)
