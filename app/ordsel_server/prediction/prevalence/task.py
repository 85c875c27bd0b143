"""The estimate itself, as a thread or a helper process runs it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ordsel.core.arrays import Array, Matrix, slices
from ordsel.core.errors import TooLarge
from ordsel.core.splits import Splitter
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.prevalence.quantifier import Quantifier, sampled
from ordsel.features.drift import Findings
from ordsel.frozen.predictor import Answer
from ordsel.model import FittedModel
from ordsel.tables import ReadOptions
from ordsel.tables.spelling import find_columns, listing
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.datasets.tables import waves
from ordsel_server.evaluation.scoring import CHUNK_VALUES
from ordsel_server.prediction.call import Call, Decoded
from ordsel_server.prediction.prevalence.schemas import Envelope, Prevalence
from ordsel_server.prediction.rows import rows_in_file, rows_in_json
from ordsel_server.registry.fitting.task import read_labelled
from ordsel_server.registry.versions import Version
from ordsel_server.storage.files import FileStore


@dataclass
class PrevalenceCall(Call):
    """Rows as JSON or, if there is a `scratch` folder, as a file."""

    options: ReadOptions
    scratch: Path | None
    quantifier: Quantifier = field(init=False)

    def is_light(self) -> bool:
        return False

    def decode(self, model: FittedModel) -> Decoded:
        if self.scratch:
            frame, info = rows_in_file(self, self.scratch, model, self.options)
            self._check_rows(frame.height)
            encoded, notes = model.encoder.from_frame(frame, info), info.warnings
        else:
            rows, envelope = rows_in_json(self, Envelope)
            self._check_rows(len(rows))
            encoded, notes = model.encoder.from_rows(rows, envelope.columns), []
        return Decoded(encoded.rows, notes + encoded.warnings, ["probabilities"], None)

    def render(
        self, version: Version, model: FittedModel, decoded: Decoded, answer: Answer
    ) -> tuple[bytes, Sequence[Array]]:
        probabilities = answer["probabilities"]
        sample, rows = probabilities[sampled(*probabilities.shape)], len(probabilities)
        reply = _estimate(version, model, self.quantifier, sample, rows, decoded.warnings)
        return reply.model_dump_json().encode(), ()

    def _check_rows(self, rows: int) -> None:
        if rows > self.limits.max_rows:
            raise TooLarge(
                f"The request has {rows:,} rows, over the limit of {self.limits.max_rows:,}. "
                "Upload them, and name them as `dataset`.",
                code="too_many_rows",
            )


def of_dataset(
    version: Version, model: FittedModel, files: FileStore, dataset: Dataset, quantifier: Quantifier
) -> tuple[Prevalence, Findings]:
    """Every row is read and checked, but only a sample of a large dataset is answered."""
    info, encoder = dataset.info, model.encoder
    chosen = sampled(info.rows, len(model.target.classes))
    parts, findings = [], Findings()
    features = features_of(model, dataset)
    for start, frame in waves(files, dataset, features, 1 + CHUNK_VALUES // encoder.width):
        encoded = encoder.from_frame(frame, info)
        findings.add(encoded.rows.findings)
        if len(own := chosen[(start <= chosen) & (chosen < start + frame.height)] - start):
            parts.append(model.predictor.predict(encoded.X[own])["probabilities"])
    sample, notes = np.concatenate(parts), encoder.judge(findings)
    return _estimate(version, model, quantifier, sample, info.rows, notes), findings


def features_of(model: FittedModel, dataset: Dataset) -> list[str]:
    """As the dataset spells them. One that the model cannot read is refused."""
    names = [column.name for column in dataset.info.columns]
    features = find_columns(model.encoder.features, names, "dataset")
    model.encoder.check_stored(dataset.info)
    return features


def from_labelled(
    _: Version, model: FittedModel, files: FileStore, dataset: Dataset
) -> Quantifier | None:
    data = read_labelled(files, dataset, model.target, None)
    rows = np.arange(len(data.y))
    chunks = (data.frame[some] for some in slices(len(rows), CHUNK_VALUES // model.encoder.width))
    matrices = (model.encoder.from_frame(chunk, data.info).X for chunk in chunks)
    answers = np.concatenate([model.predictor.predict(X)["probabilities"] for X in matrices])
    held_out = HeldOut.of(Splitter(data.y), rows, answers, "mode", model.target.ordered)
    return Quantifier.fit(held_out, data.y, None)


def _estimate(
    version: Version,
    model: FittedModel,
    quantifier: Quantifier,
    sample: Matrix,
    rows: int,
    warnings: list[str],
) -> Prevalence:
    classes = model.target.classes
    found = quantifier.estimate(np.array(classes, object), sample, rows)
    if unknown := found.classes[quantifier.usual == 0].tolist():
        cause = f"There were no labelled rows of {listing(unknown)}"
        warnings = [*warnings, f"{cause}, so any such rows are counted with other classes."]
    return Prevalence(
        model=version.model,
        version=version.number,
        classes=classes,
        rows=rows,
        prevalence=found.prevalence.tolist(),
        intervals=found.intervals.tolist(),
        warnings=warnings,
    )
