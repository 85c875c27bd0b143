"""Independent fits, spread by joblib and reported as they finish.

The caller picks threads, processes or a Dask cluster with `joblib.parallel_config`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event, Lock, Thread
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

Listener = Callable[[float], None]

FIRST_GUESS_SECONDS = 120

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Listener | None) -> Iterator[None]:
    """Tell `listener` what share of the fits inside this block is done."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def stage(start: float, end: float) -> AbstractContextManager[None]:
    """Report the fits inside this block as the part of the work from `start` to `end`."""
    listener = _listener.get()
    return reporting(listener and (lambda done: listener(start + (end - start) * done)))


@contextmanager
def ticking(seconds: float | None = None, every: float = 1) -> Iterator[None]:
    """Keep the progress moving between fits, at the pace that would end it in `seconds`.

    If those are not known, the longer the work has taken, the longer it is expected to go on.
    """
    listener, lock, ended, done = _listener.get(), Lock(), Event(), 0.0

    def reach(share: float) -> None:
        nonlocal done
        with lock:
            if listener and share > done:
                listener(done := share)

    def tick() -> None:
        spent = 0.0
        while not ended.wait(every):
            spent += every
            left = FIRST_GUESS_SECONDS + 2 * spent if seconds is None else seconds - spent
            reach(done + (1 - done) * every / max(left, 10 * every))

    ticker = Thread(target=tick, daemon=True)
    ticker.start()
    try:
        with reporting(reach):
            yield
    finally:
        ended.set()
        ticker.join()
    reach(1)


def spread[T](
    tasks: Sequence[Callable[[], T]], n_jobs: int | None = None, verbose: int = 0
) -> list[T]:
    """Run the tasks and return their results in order."""
    listener = _listener.get()
    results: dict[int, T] = {}
    if listener and not tasks:
        listener(1)
    with reporting(None), _native("blas").limit(limits=1):
        parallel = Parallel(
            n_jobs,
            verbose=verbose,
            prefer="threads",
            return_as="generator_unordered",
            mmap_mode="c",
        )
        for number, result in parallel(delayed(_alone)(*pair) for pair in enumerate(tasks)):
            results[number] = result
            if listener:
                listener(len(results) / len(tasks))
    return [results[number] for number in range(len(tasks))]


def in_turn[Item, T](task: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """Run the task on each item in this thread, and report each as an equal part of the work."""
    listener, results = _listener.get(), []
    for number, item in enumerate(items):
        with stage(number / len(items), (number + 1) / len(items)):
            results.append(task(item))
        if listener:
            listener((number + 1) / len(items))
    return results


def _alone[T](number: int, task: Callable[[], T]) -> tuple[int, T]:
    """Run without native threads: they would fight the other tasks, and vary the last bits."""
    with _native("openmp").limit(limits=1), _native("blas").limit(limits=1):
        return number, task()


@cache
def _native(api: str) -> Any:
    return ThreadpoolController().select(user_api=api)
