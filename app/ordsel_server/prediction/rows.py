"""A request of /v1: rows as JSON or as a file, and a reply in JSON or CSV."""

import io
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import polars as pl
from pydantic import BaseModel, ValidationError

from ordsel.core.arrays import Array
from ordsel.core.errors import Invalid
from ordsel.features import column_in, column_of, read_rows
from ordsel.frozen.predictor import Answer
from ordsel.model import FittedModel
from ordsel.outputs import OUTPUTS, as_table, as_text
from ordsel.tables import ReadOptions, TableInfo, parse_json, write_csv
from ordsel.tables.output import as_cells, beside
from ordsel_server.errors import invalid
from ordsel_server.prediction.call import Call, Decoded, check_size, choose_outputs
from ordsel_server.prediction.schemas import Envelope, PredictQuery
from ordsel_server.registry.versions import Version


@dataclass
class RowsCall(Call):
    query: PredictQuery
    csv: bool
    # Where a file may be put. JSON has none.
    scratch: Path | None = None

    def is_light(self) -> bool:
        return not (self.csv or self.scratch)

    def decode(self, model: FittedModel) -> Decoded:
        return self._from_file(model, self.scratch) if self.scratch else self._from_json(model)

    def render(
        self, version: Version, model: FittedModel, decoded: Decoded, answer: Answer
    ) -> tuple[bytes, Sequence[Array]]:
        classes, ids = model.target.classes, decoded.ids
        if self.csv:
            table = as_cells(as_table(answer, decoded.outputs, classes))
            if ids is not None:
                table = beside(pl.Series(decoded.id_column, [*map(as_text, ids)], pl.String), table)
            write_csv(table, file := io.BytesIO())
            return file.getvalue(), ()
        document = {"model": version.model, "version": version.number, "classes": classes}
        if ids is not None:
            document["ids"] = ids
        for name in decoded.outputs:
            document[name] = OUTPUTS[name].json(answer, classes)
        document["warnings"] = decoded.warnings
        return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), ()

    def _from_json(self, model: FittedModel) -> Decoded:
        (rows, envelope), query = rows_in_json(self, Envelope), self.query
        asked, share = envelope.outputs or query.outputs, envelope.coverage or query.coverage
        chosen = choose_outputs(model, asked, self.inspects, share, self.conformal)
        check_size(model, chosen[0], self.limits, len(rows))
        encoded = model.encoder.from_rows(rows, envelope.columns)
        decoded = Decoded(*encoded, *chosen)
        if (name := envelope.id_column or query.id_column) is not None:
            columns = envelope.columns or model.encoder.features
            decoded.id_column, decoded.ids = name, column_of(rows, columns, name)
        return decoded

    def _from_file(self, model: FittedModel, scratch: Path) -> Decoded:
        query = self.query
        chosen = choose_outputs(model, query.outputs, self.inspects, query.coverage, self.conformal)
        frame, info = rows_in_file(self, scratch, model, query)
        check_size(model, chosen[0], self.limits, frame.height)
        encoded = model.encoder.from_frame(frame, info)
        ids = None if query.id_column is None else column_in(frame, query.id_column)
        return Decoded(
            encoded.rows, info.warnings + encoded.warnings, *chosen, query.id_column, ids
        )


def rows_in_json[E: BaseModel](call: Call, envelope: type[E]) -> tuple[list[Any], E]:
    """And the body's other fields."""
    document = parse_json(b"".join(call.chunks), call.limits)
    rows = document.pop("rows", None) if isinstance(document, dict) else None
    if not (isinstance(rows, list) and rows):
        message = 'The body needs at least one row, as in {"rows": [{"column": 1.5}]}.'
        raise Invalid.at(message, field="rows", code="invalid_request")
    try:
        return rows, envelope.model_validate(document)
    except ValidationError as error:
        raise invalid(error.errors()) from error


def rows_in_file(
    call: Call, scratch: Path, model: FittedModel, options: ReadOptions
) -> tuple[pl.DataFrame, TableInfo]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        source = Path(folder, "rows")
        with source.open("wb") as file:
            file.writelines(call.chunks)
        return read_rows(source, model.encoder, options, call.limits)
