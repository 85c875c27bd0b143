from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ordsel.tables import ReadOptions, TableInfo
from ordsel.tables.schemas import ColumnDescription
from ordsel_server.schemas import Moment
from ordsel_server.storage.files import StoredFile


class UploadQuery(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    replace: bool = Field(False, description="Allow other content under a name in use.")


class DatasetSummary(BaseModel):
    name: str
    rows: int
    checksum: str = Field(description="SHA-256 of the stored table.")
    created_at: Moment


class DatasetDescription(TableInfo, DatasetSummary):
    columns: list[ColumnDescription]  # type: ignore[assignment]


class Rows(BaseModel):
    rows: list[dict[str, Any]]
    total: int


class Dataset(BaseModel):
    """One immutable table, as jobs and workers refer to it."""

    name: str
    file: StoredFile
    info: TableInfo
    created_at: Moment

    def describe(self) -> DatasetDescription:
        own = {"name": self.name, "checksum": self.file.checksum, "created_at": self.created_at}
        return DatasetDescription(**own, **dict(self.info))
