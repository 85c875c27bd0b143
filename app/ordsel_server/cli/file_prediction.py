"""A file of rows to answer: in one request or, if it is too large for that, in a batch."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from ordsel_server.cli import terminal
from ordsel_server.cli.failures import DENIED, Failure, Refused

if TYPE_CHECKING:
    from ordsel_server.cli.client import Client

_MEDIA_TYPES = {"csv": "text/csv", "json": "application/json"}
# This type has the service tell the format from the content, JSON Lines included.
ANY_TABLE = {"Content-Type": "text/csv"}


@dataclass(frozen=True)
class FilePrediction:
    client: Client
    model: str
    file: Path
    options: dict[str, Any]
    reading: dict[str, Any]
    format: str

    def answer(self, answers: BinaryIO) -> None:
        if self.format == "parquet" or not self._at_once(answers):
            self._in_batch(answers)

    def _at_once(self, answers: BinaryIO) -> bool:
        """False if the file is too large for one request."""
        headers = {"Accept": _MEDIA_TYPES[self.format]} | ANY_TABLE
        path, query = f"/v1/models/{self.model}/predict", self.reading | self.options
        try:
            with self.client.sending("POST", path, self.file, query, headers) as reply:
                answers.write(reply.read())
        except Refused as refusal:
            if refusal.status != 413:
                raise
            return False
        in_header = reply.headers.get("Ordsel-Warnings")
        terminal.warn(json.loads(in_header) if in_header else reply.json()["warnings"])
        return True

    def _in_batch(self, answers: BinaryIO) -> None:
        job = self.client.finish(self._start_batch(), "Predicting")
        terminal.warn(job["warnings"])
        # Not its `download`, which repeats any prefix that the service's URL has.
        result = f"/v1/jobs/{job['id']}/result"
        self.client.download(result, answers, format=self.format)
        with suppress(Failure):
            self.client.call("DELETE", result)

    def _start_batch(self) -> Any:
        cause = "Parquet, or a file too large for one request, takes a batch and"
        with passing_dataset(self.client, self.file, self.reading, cause) as name:
            # The job keeps its data.
            request = self.options | {"dataset": name, "identifiers": False}
            return self.client.call("POST", f"/v1/models/{self.model}/batch", request, wait=1)


@contextmanager
def passing_dataset(
    client: Client, file: Path, reading: dict[str, Any], cause: str
) -> Iterator[str]:
    """Its name, until the block ends. `cause` begins the message for a key that may not upload."""
    name = f"predict-{uuid.uuid4().hex}"
    path = f"/v1/datasets/{name}"
    # As in one request, the text is kept for the model to read.
    reading = reading | {"infer_types": False, "merge_spellings": False}
    try:
        terminal.warn(client.send("PUT", path, file, reading)["warnings"])
        yield name
    except Refused as refusal:
        if refusal.status != 403:
            raise
        raise Failure(f"{cause} an admin key.", DENIED) from refusal
    finally:
        with suppress(Failure):
            client.call("DELETE", path)
