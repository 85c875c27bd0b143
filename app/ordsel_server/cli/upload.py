import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordsel_server.cli import terminal
from ordsel_server.cli.failures import USAGE, Failure, Refused
from ordsel_server.cli.files import STANDARD_STREAM, name_of, rereadable
from ordsel_server.cli.remote import (
    DEFAULT_URL,
    NewName,
    Reading,
    Url,
    checked_name,
    connect,
    read_options,
)
from ordsel_server.cli.terminal import AsJson

if TYPE_CHECKING:
    from ordsel_server.cli.client import Client

Table = Annotated[
    Path,
    typer.Argument(exists=True, dir_okay=False, allow_dash=True, help="A table, or - for stdin."),
]
Data = Annotated[
    Path | None, typer.Argument(metavar="FILE", help="A table to upload, or a dataset's name.")
]
Stored = Annotated[
    str | None, typer.Option(callback=checked_name, help="A stored dataset, in place of a file.")
]


def upload(
    file: Table,
    name: NewName = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace other content.")] = False,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Store a table as a dataset, and show how it was read."""
    path, query = f"/v1/datasets/{name or name_of(file)}", read_options(read) | {"replace": replace}
    with connect(url) as client, rereadable(file) as source:
        dataset = client.send("PUT", path, source, query)
    terminal.warn(dataset["warnings"])
    if as_json:
        return terminal.print_json(dataset)
    terminal.say(f"The dataset {dataset['name']} has {dataset['rows']:,} rows.")
    rows = [(column["name"], column["type"], column["missing"]) for column in dataset["columns"]]
    return terminal.print_table(("column", "type", "missing"), rows)


def dataset_for(client: Client, file: Path | None, stored: str | None, read: Reading) -> str:
    """The name of a dataset that holds the file as it is now. No other dataset is changed."""
    if file and file != STANDARD_STREAM and not file.exists():
        # Only a bare word: `wine.csv` in the wrong folder must not find last week's upload.
        if not (stored is None and name_of(file) == str(file)):
            raise Failure(f"There is no file {file}. For a stored dataset, use --dataset.", USAGE)
        file, stored = None, str(file)
    if file and not stored:
        with rereadable(file) as source:
            dataset = _store(client, source, name_of(file), read_options(read))
        terminal.warn(dataset["warnings"])
        return str(dataset["name"])
    if file or read or not stored:
        raise Failure("Give either a file, with any --read options, or --dataset.", USAGE)
    return stored


def _store(client: Client, file: Path, name: str, options: dict[str, Any]) -> Any:
    try:
        return client.send("PUT", f"/v1/datasets/{name}", file, options)
    except Refused as refusal:
        if refusal.status != 409:
            raise
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, lambda: hashlib.sha256(json.dumps(options).encode()))
    other = f"{name}-{digest.hexdigest()[:10]}"
    dataset = client.send("PUT", f"/v1/datasets/{other}", file, options)
    terminal.note(f"The dataset {name} has other content, so this file is stored as {other}.")
    return dataset
