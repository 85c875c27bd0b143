"""How well a version does on labelled rows."""

import asyncio
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from ordsel.core.arrays import slices, subset_of
from ordsel.core.schemas import Label, Schema
from ordsel.core.splits import Splitter
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.members import Answers, answer_with_members
from ordsel.evaluation.quality import Quality, Sets
from ordsel.features.drift import Findings
from ordsel.model import FittedModel
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.datasets.service import Datasets
from ordsel_server.jobs.executors import THREAD_SECONDS, Executors
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.registry.fitting.task import read_labelled
from ordsel_server.registry.service import Registry
from ordsel_server.registry.serving import Serving
from ordsel_server.registry.versions import Version
from ordsel_server.schemas import Name
from ordsel_server.storage.files import FileStore

# Encoded values held at once, and the most that is scored without a helper process.
CHUNK_VALUES = 1 << 22


class ScoreRequest(Schema):
    dataset: Name
    weight: str | None = Field(None, description="A column of sample weights.")


class Score(Quality):
    model: str
    version: int
    rows: int
    classes: list[Label]
    warnings: list[str]


@dataclass(frozen=True)
class Scoring:
    files: FileStore
    datasets: Datasets
    registry: Registry
    serving: Serving
    executors: Executors
    metrics: Metrics

    async def score(self, name: str, number: int | None, request: ScoreRequest) -> Score:
        dataset = await asyncio.to_thread(self.datasets.get, request.dataset)

        async def act(version: Version, model: FittedModel) -> Score:
            about = await asyncio.to_thread(self.registry.describe_version, name, version.number)
            members = dict(about).get("members")
            rest = (self.files, dataset, request.weight, members)
            if is_small(dataset, model):
                result, findings = await self.executors.in_thread(score, version, model, *rest)
            else:
                result, findings = await self.serving.in_helper(score, version, *rest)
            self.metrics.drift(version.model, version.number, findings)
            return result

        return await self.serving.use(name, number, act)


def is_small(dataset: Dataset, model: FittedModel) -> bool:
    """Whether a thread can answer it, and no helper process is needed."""
    rows = dataset.info.rows
    return rows * model.cost <= THREAD_SECONDS and rows * model.encoder.width <= CHUNK_VALUES


def score(
    version: Version,
    model: FittedModel,
    files: FileStore,
    dataset: Dataset,
    weight: str | None,
    members: Any,
) -> tuple[Score, Findings]:
    model.encoder.check_stored(dataset.info)
    data = read_labelled(files, dataset, model.target, weight)
    parts, findings = [], Findings()
    for rows in slices(len(data.y), CHUNK_VALUES // model.encoder.width):
        encoded = model.encoder.from_frame(data.frame[rows], data.info)
        weights = subset_of(data.weight, rows)
        parts.append(answer_with_members(model.predictor, encoded.X, data.y[rows], weights))
        findings.add(encoded.rows.findings)
    answers = Answers.joined(parts)
    everyone = Splitter(data.y, weight=data.weight), np.arange(len(data.y))
    held_out = HeldOut.of(*everyone, answers.probabilities, model.rule, model.target.ordered)
    result = Score.of(
        held_out,
        sets=model.conformal and Sets.of(held_out, model.conformal, model.coverage),
        model=version.model,
        version=version.number,
        rows=len(data.y),
        classes=model.target.classes,
        warnings=[*data.warnings, *model.encoder.judge(findings)],
        **answers.member_fields(members),
    )
    return result, findings
