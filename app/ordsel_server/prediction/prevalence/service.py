import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ordsel.core.errors import Invalid, Refusal
from ordsel.evaluation.prevalence.quantifier import Quantifier, check_classes
from ordsel.model import FittedModel
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.datasets.service import Datasets
from ordsel_server.errors import Forbidden
from ordsel_server.evaluation.assessments import Assessments
from ordsel_server.evaluation.scoring import is_small
from ordsel_server.jobs.executors import Executors
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.prediction.prevalence import task
from ordsel_server.prediction.prevalence.schemas import PrevalenceQuery
from ordsel_server.prediction.service import Predictions
from ordsel_server.registry import store
from ordsel_server.registry.serving import Serving
from ordsel_server.registry.versions import Version
from ordsel_server.storage.storage import Storage


@dataclass(frozen=True)
class Prevalences:
    """Its replies are JSON."""

    storage: Storage
    datasets: Datasets
    serving: Serving
    executors: Executors
    metrics: Metrics
    assessments: Assessments
    predictions: Predictions

    async def of_rows(self, name: str, query: PrevalenceQuery, call: task.PrevalenceCall) -> bytes:
        async def act(version: Version, model: FittedModel) -> bytes:
            # The shares of a single row are its probabilities in other words.
            if "probabilities" in model.revealing_outputs and not call.inspects:
                raise Forbidden(
                    "This model's prevalence needs a key with the `inspect` scope, since training "
                    "rows can be worked out from it. Ask for a key made by "
                    "`ordsel keys create --scope inspect`.",
                    code="scope_needed",
                )
            call.quantifier = await self._quantifier(version, model, query, call.admin)
            return (await self.predictions.answer_with(call, version, model)).body

        return await self.serving.use(name, query.version, act)

    async def of_dataset(self, name: str, query: PrevalenceQuery, which: str, admin: bool) -> bytes:
        dataset = await self._dataset(which, admin)

        async def act(version: Version, model: FittedModel) -> bytes:
            task.features_of(model, dataset)  # before any wait for a cross-validation
            quantifier = await self._quantifier(version, model, query, admin)
            reply, findings = await self._run(task.of_dataset, version, model, dataset, quantifier)
            self.metrics.drift(version.model, version.number, findings)
            return reply.model_dump_json().encode()

        return await self.serving.use(name, query.version, act)

    async def _quantifier(
        self, version: Version, model: FittedModel, query: PrevalenceQuery, admin: bool
    ) -> Quantifier:
        try:
            check_classes(len(model.target.classes))
        except Refusal as refusal:
            raise Invalid(str(refusal), code="prevalence_unavailable") from refusal
        if query.labelled is None:
            return model.quantifier or await self.assessments.quantifier(version, admin, query.wait)
        dataset = await self._dataset(query.labelled, admin)
        task.features_of(model, dataset)
        if await asyncio.to_thread(self._is_learnt, version, dataset):
            message = f"The rows of {dataset.name!r} are those that {version} learnt from"
            raise Invalid.at(message, "Name other rows, or leave `labelled` out.", field="labelled")
        if quantifier := await self._run(task.from_labelled, version, model, dataset):
            return quantifier
        message = f"The rows of {dataset.name!r} hold only one class"
        raise Invalid.at(message, "Add rows of the other classes.", field="labelled")

    async def _dataset(self, name: str, admin: bool) -> Dataset:
        if not admin:
            message = "Only a key with the `admin` scope may name a dataset. Send `rows`."
            raise Forbidden(message, code="scope_needed")
        return await asyncio.to_thread(self.datasets.get, name)

    def _is_learnt(self, version: Version, dataset: Dataset) -> bool:
        with self.storage.catalogue.read() as db:
            about = store.describe(db, version.model, version.number)
        return dataset.file.checksum in about.checksums

    async def _run[T](
        self,
        function: Callable[..., T],
        version: Version,
        model: FittedModel,
        dataset: Dataset,
        *rest: Any,
    ) -> T:
        arguments = (self.storage.files, dataset, *rest)
        if is_small(dataset, model):
            return await self.executors.in_thread(function, version, model, *arguments)
        return await self.serving.in_helper(function, version, *arguments)
