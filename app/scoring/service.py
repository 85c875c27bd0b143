import asyncio
from typing import Any

import numpy as np

from app.datasets.schemas import Dataset
from app.datasets.service import Datasets
from app.evaluation.pools import pool_fields, survey
from app.fitting.task import read_labelled
from app.registry.fitted import FittedModel, Version
from app.registry.service import Registry
from app.registry.serving import Serving
from app.scoring.schemas import Score, ScoreRequest
from app.storage.files import FileStore
from app.workers.lanes import THREAD_SECONDS, Lanes
from models.arrays import slices
from models.decision import decide
from models.held_out import HeldOut
from models.training import weights_of

# Encoded values held at once, and the most that is scored without a helper process.
CHUNK_VALUES = 1 << 22


class Scoring:
    def __init__(
        self,
        files: FileStore,
        datasets: Datasets,
        registry: Registry,
        serving: Serving,
        lanes: Lanes,
    ) -> None:
        self._files = files
        self._datasets = datasets
        self._registry = registry
        self._serving = serving
        self._lanes = lanes

    async def score(self, name: str, number: int | None, request: ScoreRequest) -> Score:
        dataset = await asyncio.to_thread(self._datasets.get, request.dataset)

        async def act(version: Version, model: FittedModel) -> Score:
            about = await asyncio.to_thread(self._registry.describe_version, name, version.number)
            members = dict(about).get("members")
            rows, rest = dataset.info.rows, (self._files, dataset, request.weight, members)
            if rows * model.cost <= THREAD_SECONDS and rows * model.encoder.width <= CHUNK_VALUES:
                return await self._lanes.in_thread(score, version, model, *rest)
            return await self._serving.in_helper(score, version, *rest)

        return await self._serving.use(name, number, act)


def score(
    version: Version,
    model: FittedModel,
    files: FileStore,
    dataset: Dataset,
    weight: str | None,
    members: Any,
) -> Score:
    model.encoder.check_stored(dataset.info)
    data = read_labelled(files, dataset, model.target, weight)
    surveys, warnings = [], list(data.warnings)
    for rows in slices(len(data.y), CHUNK_VALUES // model.encoder.width):
        encoded = model.encoder.from_frame(data.frame[rows])
        weights = weights_of(data.weight, rows)
        surveys.append(survey(model.predictor, encoded.X, data.y[rows], weights))
        warnings += encoded.warnings
    probabilities = np.concatenate([one.probabilities for one in surveys])
    labels = decide(probabilities, model.rule)
    return Score.of(
        HeldOut(data.rows, data.y, data.weight, probabilities, labels),
        model.target.ordered,
        model=version.model,
        version=version.number,
        rows=len(labels),
        classes=model.target.classes,
        warnings=list(dict.fromkeys(warnings)),
        **pool_fields(surveys, members),
    )
