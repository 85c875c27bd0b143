import csv
import io
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from ordsel_server.cli import remote, terminal
from ordsel_server.cli.failures import USAGE, Failure
from ordsel_server.cli.file_prediction import FilePrediction
from ordsel_server.cli.files import STANDARD_STREAM, atomic_output, rereadable
from ordsel_server.cli.remote import DEFAULT_URL, Model, Reading, Url, Version
from ordsel_server.cli.terminal import AsJson
from ordsel_server.cli.upload import Table

SHOWN_ROWS = 50
ROUNDED = "probability_", "cumulative_", "competence_", "base", "value", "contribution_"


def predict(
    model: Model,
    file: Table,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", dir_okay=False, help="A CSV, .json or .parquet file."),
    ] = STANDARD_STREAM,
    outputs: Annotated[
        list[str] | None,
        typer.Option(help="By default labels,probabilities."),
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="A column to copy to the answers.")] = None,
    coverage: Annotated[float | None, typer.Option(help="Also give sets of classes.")] = None,
    version: Version = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Answer the rows of a file, however many. A terminal gets a table, and a pipe CSV."""
    if STANDARD_STREAM not in (file, output) and output.exists() and output.samefile(file):
        raise Failure("The output would replace the input. Choose another file.", USAGE)
    suffix = output.suffix.lower()[1:]
    if as_json and suffix in ("csv", "parquet"):
        raise Failure(f"--json does not suit a file called .{suffix}. Drop one of the two.", USAGE)
    format = "json" if as_json else suffix if suffix in ("json", "parquet") else "csv"
    asked = remote.split_names(outputs) or ["labels", "probabilities"]
    options = remote.request(
        None, outputs=asked, id_column=id_column, coverage=coverage, version=version
    )
    shown = output == STANDARD_STREAM and format == "csv" and sys.stdout.isatty()
    with (
        remote.connect(url) as client,
        rereadable(file) as source,
        tempfile.TemporaryFile() if shown else atomic_output(output) as answers,
    ):
        reading = remote.read_options(read)
        FilePrediction(client, model, source, options, reading, format).answer(answers)
        if shown:
            _show(answers, id_column is not None)


def _show(answers: BinaryIO, has_ids: bool) -> None:
    answers.seek(0)
    with io.TextIOWrapper(answers, "utf-8", newline="") as text:
        header, *rows = islice(csv.reader(text), SHOWN_ROWS + 2)
    rounded = [name.startswith(ROUNDED) and j >= has_ids for j, name in enumerate(header)]
    cells = (
        [float(cell) if short else cell for cell, short in zip(row, rounded, strict=True)]
        for row in rows[:SHOWN_ROWS]
    )
    terminal.print_table(header, cells)
    if len(rows) > SHOWN_ROWS:
        terminal.note(f"These are the first {SHOWN_ROWS} rows. For all, add --output FILE.")
