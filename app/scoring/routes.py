from typing import Annotated

from fastapi import Body, Query

from app import demo
from app.http.routing import Use, examples, resource
from app.registry.routes import ModelName
from app.schemas import VersionNumber
from app.scoring.schemas import Score, ScoreRequest

router = resource("Models")


@router.post("/v1/models/{name}/score")
async def score(
    name: ModelName,
    body: Annotated[ScoreRequest, Body(openapi_examples=examples(demo={"dataset": demo.DATASET}))],
    services: Use,
    version: Annotated[VersionNumber | None, Query(description="By default the live one.")] = None,
) -> Score:
    """Measure a version on a dataset that has the model's features and target."""
    return await services.scoring.score(name, version, body)
