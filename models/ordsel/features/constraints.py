"""Monotone constraints on features: which can have one, and how they are then encoded.

A method keeps a direction for each column of the matrix. So that this holds for the feature too,
each of its columns must either never fall as the value rises, or not depend on the value at all.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ordsel.core.errors import Invalid
from ordsel.core.schemas import Direction
from ordsel.features.traits import Recipe, Trait
from ordsel.tables.spelling import find_columns, show

# The others rise and fall: a date's parts come round again, and effects follow the classes.
_RISING_TRAITS = {"tails", "missing", "constant"}


def find_directions(
    monotone: Mapping[str, Direction], columns: Collection[str], features: Collection[str]
) -> dict[str, Direction]:
    """The constraints of a request, under the table's own names."""
    found: dict[str, Direction] = {}
    names = find_columns(monotone, columns, "monotone")
    for name, direction in zip(names, monotone.values(), strict=True):
        if name not in features:
            remedy = "Name it in `features` and not in `ignore`, unless it is the target or weight."
            raise _refusal(name, "is not a feature of this fit", remedy)
        if found.setdefault(name, direction) != direction:
            raise _refusal(name, "is given both directions", "Name it once.")
    return found


def constrained(recipe: Recipe, direction: Direction | None) -> Recipe:
    """The recipe whose columns follow the feature's order, if it has a `direction`."""
    if direction is None:
        return recipe
    column = recipe.column
    traits: list[Trait] = [trait for trait in recipe.traits if trait in _RISING_TRAITS]
    if recipe.type == "text":
        remedy = "Only numbers, dates, true or false, and `ordered` categories have a direction."
        raise _refusal(column.name, "is free text", remedy)
    if recipe.type == "category" and not column.order:
        remedy = "List its levels from low to high in `ordered`."
        raise _refusal(column.name, "holds categories in no known order", remedy)
    if recipe.type in ("category", "boolean"):
        column = column.model_copy(update={"order": column.order or ["false", "true"]})
        traits = ["order"]
    return replace(recipe, column=column, traits=traits, direction=direction)


def _refusal(name: str, fault: str, remedy: str) -> Invalid:
    message = f"`monotone` names {show(name)}, which {fault}"
    return Invalid.at(message, remedy, field="monotone", column=name, code="invalid_monotone")
