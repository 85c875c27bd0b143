"""A request to predict, whichever protocol it came by."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ordsel.core.arrays import Array, slices
from ordsel.core.errors import Invalid, TooLarge
from ordsel.evaluation.conformal import Conformal
from ordsel.features.assembly import Rows
from ordsel.features.drift import Findings
from ordsel.frozen.predictor import CHUNK_ROWS, Answer, joined
from ordsel.model import Coverage, FittedModel
from ordsel.tables import TableLimits
from ordsel_server.errors import Forbidden
from ordsel_server.registry.versions import Version

# The most of a request that is answered in one turn: in encoded values, and about in seconds.
TURN_VALUES = 1 << 22
TURN_SECONDS = 0.25


@dataclass(slots=True)
class Decoded:
    rows: Rows
    warnings: list[str]
    outputs: Sequence[str]
    coverage: Coverage | None
    id_column: str | None = None
    ids: list[Any] | None = None


@dataclass(slots=True)
class Reply:
    version: Version
    findings: Findings
    # How many rows got each class, if labels were asked for.
    class_counts: list[int]
    warnings: list[str]
    body: bytes
    # Bytes to send after the body.
    tensors: Sequence[Array]


@dataclass
class Call(ABC):
    """It may be pickled, to be answered in a helper process."""

    chunks: list[bytes]
    limits: TableLimits
    admin: bool
    inspects: bool
    # For the sets of a version that was fitted without them.
    conformal: Conformal | None = field(default=None, init=False)
    # Whether writing the reply holds the GIL. Known after `decode`.
    replies_in_text: bool = field(default=True, init=False)

    @property
    def parsed_bytes(self) -> int:
        """How much of the request is text, whose parsing holds the GIL."""
        return sum(map(len, self.chunks))

    @abstractmethod
    def is_light(self) -> bool:
        """Whether a few rows take only microseconds to read and write: no table is involved."""

    @abstractmethod
    def decode(self, model: FittedModel) -> Decoded: ...

    @abstractmethod
    def render(
        self, version: Version, model: FittedModel, decoded: Decoded, answer: Answer
    ) -> tuple[bytes, Sequence[Array]]:
        """The reply's body, and any binary tensors."""

    def respond(self, version: Version, model: FittedModel, decoded: Decoded) -> Reply:
        return self.reply(version, model, decoded, _predict(model, decoded))

    def reply(
        self, version: Version, model: FittedModel, decoded: Decoded, answer: Answer
    ) -> Reply:
        counts = np.bincount(answer["labels"]).tolist() if "labels" in answer else []
        content = self.render(version, model, decoded, answer)
        return Reply(version, decoded.rows.findings, counts, decoded.warnings, *content)


def choose_outputs(
    model: FittedModel,
    asked: Sequence[str] | None,
    inspects: bool,
    share: float | None = None,
    conformal: Conformal | None = None,
) -> tuple[Sequence[str], Coverage | None]:
    """A `share` of rows to cover adds `sets`. Raises `Unassessed` if none can be made."""
    outputs = model.default_outputs if asked is None else _checked(model, asked)
    if asked is None and not inspects:
        outputs = tuple(name for name in outputs if name not in model.revealing_outputs)
    if share and "sets" not in outputs:
        outputs = (*outputs, "sets")
    if not inspects and (refused := [name for name in outputs if name in model.revealing_outputs]):
        raise Forbidden(
            f"This model's `{refused[0]}` need a key with the `inspect` scope, since training rows "
            "can be worked out from them. Ask for other outputs, or for a key made by "
            "`ordsel keys create --scope inspect`.",
            code="scope_needed",
        )
    return outputs, model.covering(share, conformal) if "sets" in outputs else None


def _checked(model: FittedModel, asked: Sequence[str]) -> tuple[str, ...]:
    if "reasons" in asked:
        model.required_reference()
    if lacking := [name for name in asked if name not in model.outputs and name != "sets"]:
        message = f"This model has no output {lacking[0]!r}. It has {', '.join(model.outputs)}."
        raise Invalid.at(message, field="outputs", code="unknown_output")
    return tuple(dict.fromkeys(asked))


def check_size(model: FittedModel, outputs: Sequence[str], limits: TableLimits, rows: int) -> None:
    """Refuse a request whose rows, or whose reply, would be too large."""
    if "reasons" in outputs:
        _check_reasons(model, limits, rows)
    if rows > limits.max_rows:
        raise TooLarge(
            f"The request has {rows:,} rows, over the limit of {limits.max_rows:,}. "
            "Send several requests, or raise ORDSEL_MAX_PREDICT_ROWS.",
            code="too_many_rows",
        )
    if rows == 1:
        return
    width, most = sum(model.widths[name] for name in outputs), limits.max_reply_values
    if rows * width > most:
        raise TooLarge(
            f"The reply would have {rows * width:,} values ({width:,} for each row), over the "
            f"limit of {most:,}. Run a batch with POST /v1/models/{{name}}/batch, send at most "
            f"{max(most // width, 1):,} rows at a time, ask for fewer outputs, or raise "
            "ORDSEL_MAX_REPLY_VALUES.",
            code="reply_too_large",
        )


def _check_reasons(model: FittedModel, limits: TableLimits, rows: int) -> None:
    affordable = max(int(limits.max_reason_seconds / model.cost_of(["reasons"])), 1)
    if rows > (most := min(limits.max_reason_rows, affordable)):
        setting = "ROWS" if most == limits.max_reason_rows else "SECONDS"
        raise TooLarge(
            f"The request asks for the reasons of {rows:,} rows, and this model gives them for at "
            f"most {most:,} at a time. Send several requests, run a batch with POST "
            f"/v1/models/{{name}}/batch, or raise ORDSEL_MAX_REASON_{setting}.",
            code="too_many_rows",
        )


def _predict(model: FittedModel, decoded: Decoded) -> Answer:
    """In turns, which bounds memory and the wait of others that queue for the kernels' threads."""
    rows, asked = decoded.rows, (decoded.outputs, decoded.coverage)
    size = 1 + TURN_VALUES // rows.width
    if len(rows) * model.cost > TURN_SECONDS:
        size = min(size, max(CHUNK_ROWS, int(TURN_SECONDS / model.cost)))
    if len(rows) <= size:
        return model.predict(rows.matrix(), *asked)
    turns = (model.predict(rows.matrix(turn), *asked) for turn in slices(len(rows), size))
    return joined(turns, len(rows))
