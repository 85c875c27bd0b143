from typing import Annotated, Any

from fastapi import Query, Request, Response

from ordsel_server import demo
from ordsel_server.api.bodies import Bodies
from ordsel_server.api.parts import Use
from ordsel_server.api.routing import (
    FILE_BODIES,
    AnyName,
    PageQuery,
    documented_body,
    name_in_path,
    resource,
)
from ordsel_server.datasets.schemas import DatasetDescription, DatasetSummary, Rows, UploadQuery
from ordsel_server.datasets.service import Datasets
from ordsel_server.schemas import Page

router = resource("Datasets")

DatasetName = Annotated[str, name_in_path(demo.DATASET)]

_JSON_BODY = {
    "schema": {
        "type": "object",
        "properties": {
            "rows": {
                "type": "array",
                "items": {"anyOf": [{"type": "object"}, {"type": "array", "items": {}}]},
            },
            "columns": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["rows"],
    },
    "example": {"rows": [demo.ROWS[0] | {"risk": "low"}, demo.ROWS[1] | {"risk": "high"}]},
}


@router.put(
    "/v1/datasets/{name}",
    status_code=201,
    responses={200: {"model": DatasetDescription, "description": "Replaced, or the same again."}},
    openapi_extra=documented_body(FILE_BODIES | {"application/json": _JSON_BODY}),
)
async def upload_dataset(
    name: AnyName,
    query: Annotated[UploadQuery, Query()],
    request: Request,
    response: Response,
    bodies: Use[Bodies],
    datasets: Use[Datasets],
) -> DatasetDescription:
    """Store a table: CSV, Parquet, Excel, JSON, JSON Lines, ARFF, SPSS or Stata, packed or not.

    Send the file as the body or as the form field `file`. The reply says how it was read, and
    the query options settle what is ambiguous.
    """
    content = bodies.open(request, "max_upload_bytes").content()
    dataset, new = await datasets.upload(name, content, query, query.replace)
    response.status_code = 201 if new else 200
    return dataset.describe()


@router.get("/v1/datasets", response_model=Page[DatasetSummary])
def list_datasets(paging: PageQuery, datasets: Use[Datasets]) -> Any:
    """The datasets, by name."""
    return datasets.listing(paging)


@router.get("/v1/datasets/{name}")
def get_dataset(name: DatasetName, datasets: Use[Datasets]) -> DatasetDescription:
    """A dataset's columns, their types, and how its file was read."""
    return datasets.get(name).describe()


@router.get("/v1/datasets/{name}/rows")
def get_rows(name: DatasetName, paging: PageQuery, datasets: Use[Datasets]) -> Rows:
    """The values as they were read. A page ends early at a million cells."""
    return datasets.rows(name, paging)


@router.delete("/v1/datasets/{name}", status_code=204)
def delete_dataset(name: AnyName, datasets: Use[Datasets]) -> None:
    """Delete a dataset. Its models stay, and a job that was given it still finishes."""
    datasets.delete(name)
