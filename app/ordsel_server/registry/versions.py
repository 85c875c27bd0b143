"""A version's file: joblib, holding only dicts, lists, strings, numbers and arrays."""

from dataclasses import dataclass
from pathlib import Path

import joblib

from ordsel.model import MODEL_FORMAT, FittedModel
from ordsel_server.storage.files import FileStore, StoredFile
from ordsel_server.storage.folder import refuse_newer


@dataclass(frozen=True)
class Version:
    """Where a version is stored: all that a process needs to load it."""

    model: str
    number: int
    file: StoredFile
    format: int = MODEL_FORMAT

    def __str__(self) -> str:
        return f"version {self.number} of {self.model!r}"

    def read(self, files: FileStore) -> FittedModel:
        """The model, warmed. Nothing is unpickled before the checksum matches."""
        refuse_newer(f"The file of {self}", self.format, MODEL_FORMAT)
        with files.open(self.file, str(self)) as file:
            model = FittedModel.load(joblib.load(file)["model"])
        model.sample_answer()
        return model


def save_model(model: FittedModel, files: FileStore, key: str, scratch: Path) -> StoredFile:
    path = scratch / "model.joblib"
    joblib.dump({"format": MODEL_FORMAT, "model": model.dump()}, path)
    return files.put(path, key)
