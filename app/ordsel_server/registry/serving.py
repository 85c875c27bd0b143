"""Finds and loads the model for a request, from memory alone once it is loaded."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from ordsel.core.errors import Problem
from ordsel.model import FittedModel
from ordsel_server.errors import Conflict, Damaged
from ordsel_server.jobs import memory
from ordsel_server.jobs.executors import Executors
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.registry import store
from ordsel_server.registry.cache import ModelCache
from ordsel_server.registry.versions import Version
from ordsel_server.storage.files import FileStore
from ordsel_server.storage.watcher import Watcher

HELPER_KEEPS_SECONDS = 10


class VersionIndex:
    """This process's copy of which versions exist and which are live. The cache follows it."""

    def __init__(self, cache: ModelCache) -> None:
        self._cache = cache
        self._unwarmed: list[Version] = []
        self.versions: dict[tuple[str, int | None], Version] = {}

    def copy(self, db: sa.Connection) -> None:
        was_live, self.versions = self._live(), store.index(db)
        live = self._live()
        # A version that was replaced is not worth its memory until somebody asks for it.
        wanted = set(self.versions.values()) - (was_live - live)
        self._cache.keep_only({version.file.key for version in wanted})
        self._unwarmed += live - was_live

    def preload(self) -> None:
        """Load versions that went live elsewhere, while there is room, and free dropped ones."""
        while self._unwarmed:
            version = self._unwarmed.pop()
            if version == self.versions.get((version.model, None)) and self._cache.has_room():
                try:
                    self._cache.load(version)
                except Problem as problem:
                    logging.getLogger("ordsel").error(problem.detail)
        if self._cache.freed:
            self._cache.freed = False
            memory.give_back()

    def resolve(self, name: str, number: int | None = None) -> Version:
        """The given version, or the live one."""
        if version := self.versions.get((name, number)):
            return version
        if number is None and any(model == name for model, _ in self.versions):
            raise Conflict(
                f"No version of {name!r} is live. Promote one with PUT /v1/models/{name}/live, "
                "or ask with ?version=.",
                code="no_live_version",
            )
        raise store.unknown(name, number)

    def numbers(self, name: str) -> list[int]:
        return sorted(number for model, number in self.versions if model == name and number)

    def drop_deleted(self) -> None:
        self._cache.keep_only({version.file.key for version in self.versions.values()})

    def _live(self) -> set[Version]:
        return {version for (_, number), version in self.versions.items() if number is None}


@dataclass(frozen=True)
class Serving:
    index: VersionIndex
    cache: ModelCache
    watcher: Watcher
    files: FileStore
    executors: Executors
    metrics: Metrics

    async def find(self, name: str, number: int | None) -> Version:
        """As `resolve`, but also a version that another host has made since the last poll."""
        if (name, number) not in self.index.versions and self.watcher.reachable:
            await self.executors.in_thread(self.watcher.poll)
        return self.index.resolve(name, number)

    async def use[T](
        self, name: str, number: int | None, act: Callable[[Version, FittedModel], Awaitable[T]]
    ) -> T:
        """Act on exactly one version, whatever is promoted or deleted meanwhile."""
        while True:
            version = self.index.versions.get((name, number)) or await self.find(name, number)
            try:
                if (model := self.cache.get(version)) is None:
                    loading = asyncio.wrap_future(self.cache.start_loading(version))
                    model = await asyncio.shield(loading)
                    if (version.model, version.number) not in self.index.versions:
                        self.index.drop_deleted()
                else:
                    self.metrics.add(("cache_hits",))
                return await act(version, model)
            except Damaged:
                # Its file may be gone because another version has just taken its place.
                await asyncio.to_thread(self.watcher.poll)
                if self.index.resolve(name, number) == version:
                    raise

    async def in_helper[T](
        self, function: Callable[..., T], version: Version, *arguments: Any
    ) -> T:
        """Call `function(version, model, *arguments)` in a helper, which loads its own copy."""
        return await self.executors.in_helper(
            _with_model, function, self.files, version, *arguments
        )


def _with_model[T](function: Callable[..., T], files: FileStore, version: Version, *rest: Any) -> T:
    return function(version, _recent(files, version), *rest)


@lru_cache(maxsize=1)
def _recent(files: FileStore, version: Version) -> FittedModel:
    """A helper hears of no deletions, so it keeps a model only for a while."""
    model = version.read(files)
    timer = threading.Timer(HELPER_KEEPS_SECONDS, _forget)
    timer.daemon = True
    timer.start()
    return model


def _forget() -> None:
    _recent.cache_clear()
    memory.give_back()
