"""What every fitted method becomes: plain arrays that answer rows."""

import os
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, Self

import joblib
import numpy as np

from ordsel.core.arrays import Array, Cube, Matrix, slices
from ordsel.frozen.block import Block, Costed, Shape

Answer = dict[str, Array]

ROUTES = ("selection", "vote", "neighbours", "quick")
# A chunk has at most so many rows, unless those would take less than so many seconds.
CHUNK_ROWS, CHUNK_SECONDS = 256, 2e-3
# Less work than this, in seconds, is done before another thread has woken up.
WORTH_A_THREAD = 3e-4


class Predictor(Costed):
    """Classes are positions: 0 to `n_classes - 1`, in class order if there is one.

    An answer has an array for each output that is asked for. `ordsel.outputs` lists them.
    """

    n_features: int
    n_classes: int

    @classmethod
    def over(cls, pool: Block, **fields: Any) -> Self:
        """For a predictor with a `pool`, whose shape gives the features and classes."""
        features, _, classes = pool.shape
        return cls(**{"pool": pool, **fields}, n_features=features, n_classes=classes)

    @property
    @abstractmethod
    def outputs(self) -> tuple[str, ...]:
        """The outputs that can be asked for."""

    @abstractmethod
    def answer(self, X: Matrix, outputs: Collection[str]) -> Answer:
        """The asked outputs for one chunk of rows."""

    def describe(self) -> dict[str, Any]:
        """The `cuts`, `tree` or the like, as JSON values. Classes appear as positions."""
        return {}

    def predict(self, X: Matrix, outputs: Collection[str] = ("probabilities",)) -> Answer:
        """Answer any number of finite rows, in chunks spread over the cores."""
        if X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} features, but {self.n_features} are expected")
        X = np.ascontiguousarray(X, np.float64)  # kernels read it row after row
        return in_chunks(self.answer, X, self.cost, outputs)


def in_chunks(answer: Callable[..., Answer], X: Matrix, cost: float, *rest: object) -> Answer:
    """`answer(X, *rest)`. The caller takes chunks too, so it never waits for a thread to start."""
    rows = len(X)
    if rows <= 1 or rows * cost < WORTH_A_THREAD:
        return answer(X, *rest)
    cores, threads = _threads(os.getpid())
    most = max(CHUNK_ROWS, int(CHUNK_SECONDS / cost))
    chunks = min(rows, cores * -(-rows // (cores * most)))
    waiting = iter([*slices(rows, -(-rows // chunks))])
    whole: Answer = {}

    def work() -> None:
        try:
            for chunk in waiting:
                _fill(whole, rows, chunk.start, answer(X[chunk], *rest))
        finally:
            deque(waiting, 0)  # after an error, the other threads stop too

    others = [threads.submit(work) for _ in range(min(cores, chunks) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()
    return whole


def joined(parts: Iterable[Answer], rows: int) -> Answer:
    """The answers of consecutive chunks as one. Each is copied and let go as it arrives."""
    whole: Answer = {}
    start = 0
    for part in parts:
        start = _fill(whole, rows, start, part)
    return whole


def _fill(whole: Answer, rows: int, start: int, part: Answer) -> int:
    """Returns the row after the part. Several threads may fill one answer."""
    end = start
    for name, values in part.items():
        if name not in whole:
            whole.setdefault(name, np.empty((rows, *values.shape[1:]), values.dtype))
        end = start + len(values)
        whole[name][start:end] = values
    return end


@cache
def _threads(_process: int) -> tuple[int, ThreadPoolExecutor]:
    """One pool per process, since threads do not survive a fork."""
    cores = joblib.cpu_count()
    return cores, ThreadPoolExecutor(cores, "predict")


class PredictorBlock(Block):
    """Any predictor's probabilities."""

    form = "whole"

    predictor: Predictor

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.predictor.n_features, 1, self.predictor.n_classes)

    def __call__(self, X: Matrix) -> Cube:
        # Not `predict`, which would wait for the threads that this call may be running on.
        return self.predictor.answer(X, ("probabilities",))["probabilities"][:, None]
