"""Where a request's work runs when it is too long for the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib

from ordsel_server.jobs.quota import Quota
from ordsel_server.jobs.worker_pool import WorkerPool
from ordsel_server.settings import Settings

# Parsing more than this would hold the GIL, and so every other request, for over 3 ms.
THREAD_BYTES = 1 << 20
# Kernels that run longer than this hold every core.
THREAD_SECONDS = 0.25


class Executors:
    """Threads for work of milliseconds, and low-priority helper processes for more."""

    def __init__(self, settings: Settings, helpers: WorkerPool) -> None:
        self.helpers = helpers
        self._threads = ThreadPoolExecutor(2 * joblib.cpu_count(), "task")
        self._callers = ThreadPoolExecutor(settings.helpers, "helper")
        self._light = Quota(settings.max_queued_tasks, "small tasks")
        self._heavy = Quota(settings.max_queued_tasks, "large tasks")

    async def in_thread[T](self, function: Callable[..., T], *arguments: Any) -> T:
        with self._light:
            return await asyncio.wrap_future(self._threads.submit(function, *arguments))

    async def in_helper[T](self, function: Callable[..., T], *arguments: Any) -> T:
        def call() -> T:
            with self.helpers.lend() as helper:
                return helper.call(function, *arguments)

        with self._heavy:
            return await asyncio.wrap_future(self._callers.submit(call))

    def close(self) -> None:
        self.helpers.close()
        for threads in (self._threads, self._callers):
            threads.shutdown(cancel_futures=True)
