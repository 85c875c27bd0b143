"""Small requests that arrive together share one call of their model.

Most of a small call's time does not depend on its rows, and no row's answer depends on the others.
"""

import asyncio
from dataclasses import dataclass, field, replace

import numpy as np

from ordsel.core.arrays import Matrix
from ordsel.frozen.predictor import Answer
from ordsel.model import FittedModel
from ordsel_server.prediction.call import Decoded


@dataclass(slots=True)
class _Bundle:
    model: FittedModel
    first: Decoded
    requests: list[tuple[Matrix, asyncio.Future[Answer]]] = field(default_factory=list)
    rows: int = 0

    def answers(self) -> list[Answer]:
        parts, asked = [X for X, _ in self.requests], (self.first.outputs, self.first.coverage)
        if len(parts) == 1:
            return [self.model.predict(parts[0], *asked)]
        whole, answers, start = self.model.predict(np.concatenate(parts), *asked).items(), [], 0
        for X in parts:
            own = slice(start, start := start + len(X))
            answers.append({name: values[own] for name, values in whole})
        return answers

    def settle(self) -> None:
        """An error may quote a row, so it goes only to the request that meets it alone."""
        try:
            for (_, future), answer in zip(self.requests, self.answers(), strict=True):
                if not future.cancelled():
                    future.set_result(answer)
        except Exception as error:
            for X, future in self.requests:
                if len(self.requests) > 1:
                    replace(self, requests=[(X, future)]).settle()
                elif not future.done():
                    future.set_exception(error)


class Bundles:
    """For the event loop's thread only. Nobody waits for a request that has not come yet."""

    def __init__(self) -> None:
        self._open: dict[object, _Bundle] = {}

    def predict(
        self, model: FittedModel, decoded: Decoded, most_rows: int
    ) -> asyncio.Future[Answer]:
        loop, X = asyncio.get_running_loop(), decoded.rows.matrix()
        key = id(model), repr(decoded.coverage), *decoded.outputs
        bundle = self._open.get(key)
        if bundle is None or bundle.rows + len(X) > most_rows:
            bundle = self._open[key] = _Bundle(model, decoded)
            loop.call_soon(self._answer_when_quiet, key, bundle, 0)
        bundle.requests.append((X, future := loop.create_future()))
        bundle.rows += len(X)
        return future

    def _answer_when_quiet(self, key: object, bundle: _Bundle, rows_before: int) -> None:
        """After a turn of the loop that added nothing: a request takes one to get here."""
        if self._open.get(key) is bundle:
            if bundle.rows > rows_before:
                loop = asyncio.get_running_loop()
                loop.call_soon(self._answer_when_quiet, key, bundle, bundle.rows)
                return
            del self._open[key]
        bundle.settle()
