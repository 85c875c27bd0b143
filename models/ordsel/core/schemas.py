"""The base and the field types that requests share."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Label = bool | int | float | str
# Of a monotone constraint. With 1, a higher value can only move a row toward higher classes.
# True equals 1, but names no direction.
Direction = Annotated[Literal[1, -1], BeforeValidator(lambda one: None if one is True else one)]
Share = Annotated[float, Field(gt=0, le=1)]


class Schema(BaseModel):
    """Refuses unknown fields, infinity and NaN."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
