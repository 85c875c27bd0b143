"""A batch, as the worker process runs it. Memory holds one wave of partitions at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import polars as pl

from ordsel.core.parallel import reporting, spread
from ordsel.features.drift import Findings
from ordsel.model import FittedModel
from ordsel.outputs import as_table
from ordsel.tables.output import beside
from ordsel.tables.spelling import ROW
from ordsel_server.datasets.tables import waves
from ordsel_server.jobs.kinds import Work
from ordsel_server.jobs.worker_main import report
from ordsel_server.prediction.batch.schemas import BatchPayload, BatchResult
from ordsel_server.storage.files import FileStore

# The most input and output values in a wave.
WAVE_VALUES = 1 << 24
PARTITIONS_PER_CORE = 4
# Short enough to move the progress bar, and to lose little with a Dask worker.
PARTITION_SECONDS = 4
# The share of the progress bar for predicting. Writing the file has the rest.
PREDICTING = 0.95

Partition = tuple[pl.DataFrame, Findings]


@dataclass(frozen=True)
class Scored:
    result: BatchResult
    warnings: list[str]
    findings: Findings


def run_batch(work: Work) -> Scored:
    payload = BatchPayload.model_validate(work.payload)
    model = payload.version.read(work.files)
    columns_of = _output_columns(payload, model)
    answers = {column for columns in columns_of.values() for column in columns}
    parts: list[Path] = []
    findings = Findings()
    for frame, found in _partitions(work.files, payload, model, len(answers)):
        parts.append(work.scratch / f"{len(parts)}.arrow")
        frame.write_ipc(parts[-1])
        findings.add(found)
    path = work.scratch / "result.parquet"
    group = 1 + WAVE_VALUES // (8 * frame.width)
    pl.scan_ipc(parts, glob=False).sink_parquet(path, compression="lz4", row_group_size=group)
    ids = [column for column in frame.columns if column not in answers]
    result = BatchResult(
        model=payload.version.model,
        version=payload.version.number,
        rows=payload.dataset.info.rows,
        classes=model.target.classes,
        columns=({"ids": ids[-1:]} if ids else {}) | columns_of,
        download=f"/v1/jobs/{work.id}/result",
        file=work.files.put(path, work.output),
    )
    return Scored(result, model.encoder.judge(findings), findings)


def _partitions(
    files: FileStore, payload: BatchPayload, model: FittedModel, outputs: int
) -> Iterator[Partition]:
    total = payload.dataset.info.rows
    wave = min(total, 1 + WAVE_VALUES // (model.encoder.width + outputs))
    share = wave / (PARTITIONS_PER_CORE * joblib.effective_n_jobs(None))
    size = 1 + int(min(share, PARTITION_SECONDS / max(model.cost_of(payload.outputs), 1e-9)))
    for start, rows in waves(files, payload.dataset, payload.features + payload.id_columns, wave):
        with reporting(partial(_report, start / total, rows.height / total)):
            yield from spread(
                [partial(_score, payload, model, one) for one in rows.iter_slices(size)]
            )


def _report(before: float, share: float, done: float) -> None:
    report(PREDICTING * (before + share * done))


def _score(payload: BatchPayload, model: FittedModel, rows: pl.DataFrame) -> Partition:
    """It needs nothing but its arguments, so it can run on any machine."""
    encoded = model.encoder.from_frame(rows, payload.dataset.info)
    answer = model.predict(encoded.X, payload.outputs, payload.coverage)
    frame = as_table(answer, payload.outputs, model.target.classes)
    for name in payload.id_columns:
        frame = beside(rows[name], frame)
    if payload.numbered:
        frame = beside(rows[ROW].cast(pl.Int64).alias("row"), frame)
    return frame, encoded.rows.findings


def _output_columns(payload: BatchPayload, model: FittedModel) -> dict[str, list[str]]:
    sample = model.predict(np.zeros((1, model.encoder.width)), payload.outputs, payload.coverage)
    return {
        name: as_table(sample, [name], model.target.classes).columns for name in payload.outputs
    }
