"""How a feature is read, in words. Anyone who may predict can see it, so it quotes no row."""

from typing import Any

from pydantic import BaseModel, Field

from ordsel.features.category import Category
from ordsel.features.layout import Feature
from ordsel.features.target import Target
from ordsel.features.text import Text
from ordsel.features.traits import Trait, present_traits

_PARTS = {"day": "day of the month"}
_LEARNT = "scores that are learnt from the classes"


class Encoding(BaseModel):
    read_as: str
    traits: list[Trait] = Field(description="What it has beyond a number or plain categories.")
    width: int = Field(description="The numbers that it becomes.")
    words: dict[str, list[str]] | None = Field(
        None,
        exclude_if=lambda value: value is None,
        description="Frequent words of a text that point `up` and `down`, or else to each class.",
    )


def summarise(column: Feature, target: Target) -> dict[str, Any]:
    """An `Encoding`, as JSON values."""
    facts: dict[str, Any] = {
        "read_as": "; ".join(_phrases(column)),
        "traits": _traits(column),
        "width": len(column.labels),
    }
    if isinstance(column, Text):
        sides = ["down", "up"] if target.ordered else map(str, target.classes)
        facts["words"] = dict(zip(sides, column.words, strict=False))
    return facts


def _traits(column: Feature) -> list[Trait]:
    if isinstance(column, Text):
        return ["text"]
    learnt = column.effects is not None
    if isinstance(column, Category):
        return present_traits({"order": column.positions is not None, "effects": learnt})
    own = present_traits(
        {"tails": bool(column.bend), "missing": column.flags_missing, "effects": learnt}
    )
    return [*own, *column.date_parts]


def _phrases(column: Feature) -> list[str]:
    if isinstance(column, Text):
        return [f"free text, as {_LEARNT}"]
    if isinstance(column, Category):
        count = sum(level is not None for level in column.levels)
        kind = f"{count:,} {'ordered ' * (column.positions is not None)}categories"
        learnt = f", as {_LEARNT}" * (column.effects is not None)
        return ["true or false" if column.type == "boolean" else kind + learnt]
    parts = ", ".join(_PARTS.get(part, part) for part in column.date_parts)
    phrases = {
        f"a {column.type}": True,
        f"its {parts}": bool(parts),
        "its extreme values compressed": column.bend is not None,
        "whether it is missing": column.flags_missing,
        f"also a code, as {_LEARNT}": column.effects is not None,
    }
    return [phrase for phrase, holds in phrases.items() if holds]
