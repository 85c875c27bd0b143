"""Answers a question where it costs other requests least."""

from functools import partial

from app.monitoring.metrics import Metrics
from app.prediction.decoding import Batch, Question, decode
from app.prediction.rendering import Reply, respond
from app.registry.fitted import FittedModel, Version
from app.registry.serving import Serving
from app.workers.lanes import THREAD_BYTES, Lanes

# Below these, the hand-over to a thread would cost about as much as the work.
INLINE_BYTES = 1 << 15
INLINE_ROWS = 128
INLINE_SECONDS = 1e-3
# Above these, writing the reply holds the GIL too long, or the kernels hold every core.
THREAD_ROWS = 4096
THREAD_SECONDS = 0.25


class Predictions:
    def __init__(self, serving: Serving, lanes: Lanes, metrics: Metrics) -> None:
        self._serving = serving
        self._lanes = lanes
        self._metrics = metrics

    async def answer(self, name: str, number: int | None, question: Question, csv: bool) -> Reply:
        return await self._serving.use(name, number, partial(self._answer, question, csv))

    async def _answer(
        self, question: Question, csv: bool, version: Version, model: FittedModel
    ) -> Reply:
        size = sum(map(len, question.chunks))
        if size > THREAD_BYTES:
            reply = await self._serving.in_helper(_decode_and_respond, version, question, csv)
        elif size > INLINE_BYTES or question.scratch:
            batch = await self._lanes.in_thread(decode, model, question)
            reply = await self._respond(version, model, batch, csv)
        else:
            reply = await self._respond(version, model, decode(model, question), csv)
        self._metrics.add(("predicted_rows", version.model), reply.rows)
        for label, rows in zip(model.target.classes, reply.tally, strict=False):
            if rows:
                self._metrics.add(("predicted_classes", version.model, str(label)), rows)
        return reply

    async def _respond(
        self, version: Version, model: FittedModel, batch: Batch, csv: bool
    ) -> Reply:
        rows = len(batch.X)
        seconds = rows * model.cost
        if rows <= INLINE_ROWS and seconds <= INLINE_SECONDS and not csv:
            return respond(version, model, batch, csv)
        if rows <= THREAD_ROWS and seconds <= THREAD_SECONDS:
            return await self._lanes.in_thread(respond, version, model, batch, csv)
        return await self._serving.in_helper(respond, version, batch, csv)


def _decode_and_respond(
    version: Version, model: FittedModel, question: Question, csv: bool
) -> Reply:
    return respond(version, model, decode(model, question), csv)
