"""The base and the field types that requests share."""

from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator
from pydantic_core import InitErrorDetails, PydanticCustomError

Label = bool | int | float | str
# Of a monotone constraint. With 1, a higher value can only move a row toward higher classes.
# True equals 1, but names no direction.
Direction = Annotated[Literal[1, -1], BeforeValidator(lambda one: None if one is True else one)]
Share = Annotated[float, Field(gt=0, le=1)]


class Schema(BaseModel):
    """Refuses unknown fields, infinity and NaN."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def _nearest_form(value: object, validate: Callable[[object], Any]) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        forms: dict[object, list[InitErrorDetails]] = defaultdict(list)
        expected = []
        for found in error.errors():
            form, *place = found["loc"]
            if place:
                fault = PydanticCustomError(found["type"], found["msg"])
                forms[form].append({"type": fault, "loc": tuple(place), "input": found["input"]})
            elif found["type"] in ("model_type", "model_attributes_type"):
                expected.append(f"a {form} object")
            else:
                expected.append(found["msg"].removeprefix("Input should be "))
    if forms:
        raise ValidationError.from_exception_data("", min(forms.values(), key=len))
    raise PydanticCustomError("either", f"Input should be {', or '.join(expected)}")


# In a union's annotation: report only the faults of the form that the value comes nearest to.
Either = WrapValidator(_nearest_form)
