import asyncio

import numpy as np

from app.datasets.schemas import Dataset
from app.datasets.service import Datasets
from app.fitting.task import read_labelled
from app.registry.fitted import FittedModel, Version
from app.registry.serving import Serving
from app.scoring.schemas import Score, ScoreRequest
from app.storage.files import FileStore
from app.workers.lanes import Lanes
from models.metrics import confusion, measure

# Encoded values held at once, and the most that is scored without a helper process.
CHUNK_VALUES = 1 << 22
THREAD_SECONDS = 0.25


class Scoring:
    def __init__(
        self, files: FileStore, datasets: Datasets, serving: Serving, lanes: Lanes
    ) -> None:
        self._files = files
        self._datasets = datasets
        self._serving = serving
        self._lanes = lanes

    async def score(self, name: str, number: int | None, request: ScoreRequest) -> Score:
        dataset = await asyncio.to_thread(self._datasets.get, request.dataset)
        rest = (self._files, dataset, request.weight)

        async def act(version: Version, model: FittedModel) -> Score:
            rows = dataset.info.rows
            if rows * model.cost <= THREAD_SECONDS and rows * model.encoder.width <= CHUNK_VALUES:
                return await self._lanes.in_thread(score, version, model, *rest)
            return await self._serving.in_helper(score, version, *rest)

        return await self._serving.use(name, number, act)


def score(
    version: Version, model: FittedModel, files: FileStore, dataset: Dataset, weight: str | None
) -> Score:
    data = read_labelled(files, dataset, model.target, weight)
    answers, warnings = [], list(data.warnings)
    for chunk in data.frame.iter_slices(max(1, CHUNK_VALUES // model.encoder.width)):
        encoded = model.encoder.from_frame(chunk)
        answers.append(model.predict(encoded.X, ("labels", "probabilities")))
        warnings += encoded.warnings
    labels = np.concatenate([answer["labels"] for answer in answers])
    probabilities = np.concatenate([answer["probabilities"] for answer in answers])
    classes = model.target.classes
    return Score(
        model=version.model,
        version=version.number,
        rows=len(labels),
        classes=classes,
        metrics=measure(data.y, probabilities, labels, model.target.ordered, data.weight),
        confusion=np.asarray(confusion(data.y, labels, len(classes), data.weight)).tolist(),
        warnings=list(dict.fromkeys(warnings)),
    )
