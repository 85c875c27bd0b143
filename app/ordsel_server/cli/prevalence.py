import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordsel_server.cli import remote, terminal
from ordsel_server.cli.failures import Refused
from ordsel_server.cli.file_prediction import ANY_TABLE, passing_dataset
from ordsel_server.cli.files import STANDARD_STREAM, rereadable
from ordsel_server.cli.remote import DEFAULT_URL, Model, Reading, Url, Version
from ordsel_server.cli.terminal import AsJson
from ordsel_server.cli.upload import Data, Stored, dataset_for

if TYPE_CHECKING:
    from ordsel_server.cli.client import Client

# For a version's first cross-validation. It is less than the client waits for a reply.
WAIT_SECONDS = 3000


def prevalence(
    model: Model,
    file: Data = None,
    dataset: Stored = None,
    labelled: Annotated[
        Path | None,
        typer.Option(help="Labelled rows that the model has not learnt from: a file or a dataset."),
    ] = None,
    version: Version = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Estimate each class's share of a table's rows, which need no labels."""
    path = f"/v1/models/{model}/prevalence"
    with remote.connect(url) as client:
        query: dict[str, Any] = {"version": version, "wait": WAIT_SECONDS}
        if labelled:
            query["labelled"] = dataset_for(client, labelled, None, None)
        if file and not dataset and (file == STANDARD_STREAM or file.exists()):
            with rereadable(file) as source:
                reply = _of_file(client, path, source, remote.read_options(read), query)
        else:
            body = {"dataset": dataset_for(client, file, dataset, read)}
            reply = client.call("POST", path, body, **query)
    terminal.warn(reply["warnings"])
    if as_json:
        return terminal.print_json(reply)
    rows = zip(reply["classes"], reply["prevalence"], reply["intervals"], strict=True)
    return terminal.print_table(
        ("class", "share", "95% interval"),
        [(str(label), share, f"{low:.4f} to {high:.4f}") for label, share, (low, high) in rows],
    )


def _of_file(
    client: Client, path: str, file: Path, reading: dict[str, Any], query: dict[str, Any]
) -> Any:
    """In one request or, if it is too large for that, as a dataset."""
    try:
        with client.sending("POST", path, file, reading | query, ANY_TABLE) as reply:
            return json.loads(reply.read())
    except Refused as refusal:
        if refusal.status != 413:
            raise
    with passing_dataset(client, file, reading, "A file too large for one request takes") as name:
        return client.call("POST", path, {"dataset": name}, **query)
