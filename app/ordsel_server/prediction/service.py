"""Answers a request where it costs other requests least."""

from collections.abc import Awaitable
from dataclasses import dataclass, field
from functools import partial

from ordsel.model import FittedModel, Unassessed
from ordsel_server.evaluation.assessments import Assessments
from ordsel_server.jobs.executors import THREAD_BYTES, THREAD_SECONDS, Executors
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.prediction.bundles import Bundles
from ordsel_server.prediction.call import Call, Reply
from ordsel_server.registry.serving import Serving
from ordsel_server.registry.versions import Version

# Below these, the hand-over to a thread would cost about as much as the work.
INLINE_BYTES = 1 << 15
INLINE_ROWS = 128
INLINE_SECONDS = 1e-3
# Above this, writing the reply holds the GIL too long.
THREAD_ROWS = 4096


@dataclass(frozen=True)
class Predictions:
    serving: Serving
    executors: Executors
    metrics: Metrics
    assessments: Assessments
    bundles: Bundles = field(default_factory=Bundles)

    def answer(self, name: str, number: int | None, call: Call) -> Awaitable[Reply]:
        return self.serving.use(name, number, partial(self.answer_with, call))

    async def answer_with(self, call: Call, version: Version, model: FittedModel) -> Reply:
        try:
            reply = await self._reply(call, version, model)
        except Unassessed:
            call.conformal = await self.assessments.conformal(version, call.admin)
            reply = await self._reply(call, version, model)
        self.metrics.add(("predicted_rows", version.model), reply.findings.rows)
        self.metrics.drift(version.model, version.number, reply.findings)
        for label, rows in zip(model.target.classes, reply.class_counts, strict=False):
            if rows:
                self.metrics.add(("predicted_classes", version.model, str(label)), rows)
        return reply

    async def _reply(self, call: Call, version: Version, model: FittedModel) -> Reply:
        if (size := call.parsed_bytes) > THREAD_BYTES:
            return await self.serving.in_helper(_decode_and_respond, version, call)
        light = size <= INLINE_BYTES and call.is_light()
        decoded = (
            call.decode(model) if light else await self.executors.in_thread(call.decode, model)
        )
        rows, cost = len(decoded.rows), model.cost_of(decoded.outputs)
        most = INLINE_ROWS if INLINE_ROWS * cost <= INLINE_SECONDS else int(INLINE_SECONDS / cost)
        if light and rows <= most:
            answer = await self.bundles.predict(model, decoded, most)
            return call.reply(version, model, decoded, answer)
        # Binary tensors need no GIL, but reasons could keep all the threads for a minute.
        binary = not call.replies_in_text and "reasons" not in decoded.outputs
        if (rows <= THREAD_ROWS and rows * cost <= THREAD_SECONDS) or binary:
            return await self.executors.in_thread(call.respond, version, model, decoded)
        return await self.serving.in_helper(call.respond, version, decoded)


def _decode_and_respond(version: Version, model: FittedModel, call: Call) -> Reply:
    return call.respond(version, model, call.decode(model))
