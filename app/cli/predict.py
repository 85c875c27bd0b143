import csv
import io
import json
import sys
import tempfile
import uuid
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from app.cli import remote, terminal
from app.cli.failures import DENIED, USAGE, Failure, Refused
from app.cli.files import STANDARD, rereadable, whole
from app.cli.options import AsJson
from app.cli.remote import DEFAULT_URL, Model, Reading, Url, Version
from app.cli.upload import Table

if TYPE_CHECKING:
    from app.cli.client import Client

SHOWN_ROWS = 50
_MEDIA_TYPES = {"csv": "text/csv", "json": "application/json"}


def predict(
    model: Model,
    file: Table,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", dir_okay=False, help="A CSV, .json or .parquet file."),
    ] = STANDARD,
    outputs: Annotated[
        list[str] | None, typer.Option(help="By default labels,probabilities.")
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="A column to copy to the answers.")] = None,
    coverage: Annotated[float | None, typer.Option(help="Also give sets of classes.")] = None,
    version: Version = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Answer the rows of a file, however many. A terminal gets a table, and a pipe CSV."""
    if STANDARD not in (file, output) and output.exists() and output.samefile(file):
        raise Failure("The output would replace the input. Choose another file.", USAGE)
    suffix = output.suffix.lower()[1:]
    format = "json" if as_json else suffix if suffix in ("json", "parquet") else "csv"
    asked = remote.listed(outputs) or ["labels", "probabilities"]
    wishes = remote.request(
        None, outputs=asked, id_column=id_column, coverage=coverage, version=version
    )
    shown = output == STANDARD and format == "csv" and sys.stdout.isatty()
    with (
        remote.connect(url) as client,
        rereadable(file) as source,
        tempfile.TemporaryFile() if shown else whole(output) as answers,
    ):
        given = (client, model, source, wishes, remote.read_options(read), format, answers)
        if format == "parquet" or not _at_once(*given):
            _in_batch(*given)
        if shown:
            _show(answers)


def _at_once(
    client: "Client",
    model: str,
    file: Path,
    wishes: dict[str, Any],
    reading: dict[str, Any],
    format: str,
    answers: BinaryIO,
) -> bool:
    """False if the file is too large for one request."""
    # This type has the service tell the format from the content, JSON Lines included.
    headers = {"Accept": _MEDIA_TYPES[format], "Content-Type": "text/csv"}
    try:
        path = f"/v1/models/{model}/predict"
        with client.sending("POST", path, file, reading | wishes, headers) as reply:
            answers.write(reply.read())
    except Refused as refusal:
        if refusal.status != 413:
            raise
        return False
    in_header = reply.headers.get("Ordsel-Warnings")
    terminal.warn(json.loads(in_header) if in_header else reply.json()["warnings"])
    return True


def _in_batch(
    client: "Client",
    model: str,
    file: Path,
    wishes: dict[str, Any],
    reading: dict[str, Any],
    format: str,
    answers: BinaryIO,
) -> None:
    number = wishes.get("version")
    about = client.call("GET", f"/v1/models/{model}" + (f"/versions/{number}" if number else ""))
    # Text stays text in the upload, so that the model's own formats read it, and 007 stays 007.
    typed = ("number", "date") if "date_format" in reading else ("number",)
    text = [name for name, kind in about["feature_types"].items() if kind not in typed]
    text += [wishes["id_column"]] if "id_column" in wishes else []
    name = f"predict-{uuid.uuid4().hex}"
    path, options = f"/v1/datasets/{name}", {"categorical": text, "merge_spellings": False}
    try:
        terminal.warn(client.send("PUT", path, file, options | reading)["warnings"])
        request = wishes | {"dataset": name, "identifiers": False}
        job = client.call("POST", f"/v1/models/{model}/batch", request, wait=1)
    except Refused as refusal:
        if refusal.status != 403:
            raise
        message = "Parquet, or a file too large for one request, takes a batch and an admin key."
        raise Failure(message, DENIED) from refusal
    finally:
        # The job keeps its data.
        with suppress(Failure):
            client.call("DELETE", path)
    job = client.finish(job, "Predicting")
    terminal.warn(job["warnings"])
    client.download(f"/v1/jobs/{job['id']}/result", answers, format=format)


def _show(answers: BinaryIO) -> None:
    answers.seek(0)
    with io.TextIOWrapper(answers, "utf-8", newline="") as text:
        header, *rows = islice(csv.reader(text), SHOWN_ROWS + 2)
    rounded = [name.startswith(("probability_", "cumulative_", "competence_")) for name in header]
    cells = (
        [float(cell) if short else cell for cell, short in zip(row, rounded, strict=True)]
        for row in rows[:SHOWN_ROWS]
    )
    terminal.print_table(header, cells)
    if len(rows) > SHOWN_ROWS:
        terminal.note(f"These are the first {SHOWN_ROWS} rows. For all, add --output FILE.")
