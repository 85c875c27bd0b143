"""What callers rely on in a version, and how another version would change it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Self

from ordsel.core.schemas import Direction
from ordsel.features import Plan, Target
from ordsel.features.category import Category
from ordsel.features.quantity import Quantity
from ordsel.model import FittedModel
from ordsel.tables import Column
from ordsel.tables.spelling import fold, listing, show
from ordsel.tables.values import Format, is_marker
from ordsel_server.registry.schemas import Description

# Values of these types are words, which any of them reads.
_WORDS = {"category", "boolean", "text"}
# Each of these has another value in another style.
_SAMPLES = {".": "1,234", ",": "1,234", "dmy": "03/04/2005", "mdy": "03/04/2005", "ymd": "05/04/03"}
_STYLES = {".": "decimal points", ",": "decimal commas", "dmy": "day first", "mdy": "month first"}
# Values that have grown or shrunk by this factor, in middle and spread alike, are in other units.
UNIT_FACTOR = 8


@dataclass(frozen=True)
class Interface:
    """A plan has no `columns` yet, and a version whose file is damaged no `formats` either."""

    target: Target
    types: dict[str, str]
    sets: bool
    monotone: dict[str, Direction]
    formats: dict[str, Format] = field(default_factory=dict)
    missing: Sequence[str] = ()
    columns: dict[str, object] = field(default_factory=dict)

    @classmethod
    def of_model(cls, model: FittedModel) -> Self:
        encoder = model.encoder
        return cls(
            model.target,
            dict(zip(encoder.features, encoder.types, strict=True)),
            model.coverage is not None,
            encoder.monotone,
            {one.name: one.format for one in encoder.columns if isinstance(one, Quantity)},
            encoder.missing,
            {one.name: one for one in encoder.columns},
        )

    @classmethod
    def of_plan(cls, plan: Plan, coverage: float | None) -> Self:
        formats = {
            column.name: Format(column.type, column.format, column.unit)
            for column in plan.columns
            if column.type == "number" or column.type == "date"
        }
        types = {recipe.column.name: recipe.type for recipe in plan.recipes()}
        sets = coverage is not None
        return cls(plan.target_column(), types, sets, plan.monotone, formats, plan.missing)

    @classmethod
    def of_description(cls, about: Description) -> Self:
        target = Target(name=about.request["target"], classes=about.classes, ordered=about.ordered)
        sets = about.request["coverage"] is not None
        return cls(target, about.feature_types, sets, about.monotone)

    def lend_formats(self, plan: Plan) -> Plan:
        """`plan`, reading text as this version does wherever its own file showed no format."""
        formats = {fold(name): format for name, format in self.formats.items()}

        def settled(column: Column) -> Column:
            known = formats.get(fold(column.name))
            if column.format or not known or known.type != column.type:
                return column
            own = {"format": known.style, "unit": column.unit or known.unit}
            return column.model_copy(update=own)

        return plan.model_copy(update={"columns": [*map(settled, plan.columns)]})

    def unsent(self, plan: Plan) -> list[str]:
        """Columns that callers do not send, of the kinds that model format 1 left out."""
        sent = set(map(fold, self.types))
        return [
            name
            for name, traits in plan.traits.items()
            if fold(name) not in sent and {"text", "constant"}.intersection(traits)
        ]

    def changes(self, new: Interface) -> Iterator[str]:
        """Each way in which requests or replies would mean something else under `new`."""
        before, after = self.target, new.target
        if fold(before.name) != fold(after.name):
            yield f"the target is {show(after.name)}, not {show(before.name)}"
            return
        # By their spelling, since True == 1 in Python but not in JSON.
        if repr(before.classes) != repr(after.classes):
            yield f"the classes are {listing(after.classes)}, not {listing(before.classes)}"
        elif before.ordered and not after.ordered:
            yield "the classes are no longer ordered (give `class_order`)"
        if self.sets and not new.sets:
            yield "replies no longer have `sets` (give `coverage`)"
        kept = {fold(name): direction for name, direction in new.monotone.items()}
        if freed := [name for name, own in self.monotone.items() if kept.get(fold(name)) != own]:
            yield f"the constraints on {listing(freed)} no longer hold (give them in `monotone`)"
        if lost := [text for text in self.missing if not (text in new.missing or is_marker(text))]:
            yield f"{listing(lost)} no longer means a missing value (upload with `missing`)"
        yield from self._feature_changes(new)

    def _feature_changes(self, new: Interface) -> Iterator[str]:
        spelled = {fold(name): name for name in self.types}
        sent = {name: name if name in self.types else spelled.get(fold(name)) for name in new.types}
        kept = set(sent.values())
        if added := [name for name, own in sent.items() if own is None]:
            yield f"they do not send the new features {listing(added)}"
        if dropped := [name for name in self.types if name not in kept]:
            yield f"it does not use {listing(dropped)}, so values sent in lists would shift"
        if not added and not dropped and list(sent.values()) != list(self.types):
            yield "the features are in another order, so values sent in lists would move"
        for name, own in sent.items():
            if own is None:
                continue
            types = self.types[own], new.types[name]
            if types[0] != types[1] and not _WORDS.issuperset(types):
                yield f"{show(name)} is a {types[1]}, not a {types[0]}"
            elif change := (
                _format_change(self.formats.get(own), new.formats.get(name))
                or _value_change(self.columns.get(own), new.columns.get(name))
            ):
                yield f"{show(name)} {change}"


def _format_change(old: Format | None, new: Format | None) -> str | None:
    if old is None or new is None:
        return None
    if old.unit != new.unit:
        return f"has the unit {show(new.unit)}, not {show(old.unit)}"
    if old.style is None:
        return None
    sample = _SAMPLES.get(old.style) or date(2005, 4, 3).strftime(old.style)
    if old.read_any(sample) == new.read_any(sample):
        return None
    now, before = (_STYLES.get(str(format.style), format.style) for format in (new, old))
    return f"is read with {now}, not {before}" if now else f"is no longer read with {before}"


def _value_change(old: object, new: object) -> str | None:
    if isinstance(old, Category) and isinstance(new, Category):
        levels = [level for level in old.levels if level is not None]
        if levels and all(new.lookup.find(level) is None for level in levels):
            return f"has none of the categories {listing(levels, 5)}"
    if isinstance(old, Quantity) and isinstance(new, Quantity) and old.type == "number":
        factor = new.spread / old.spread
        # A median near zero, or one that an outlier dwarfs, says nothing of the unit.
        telling = all(abs(one.fill) > one.spread / UNIT_FACTOR for one in (old, new))
        far = max(factor, 1 / factor) > UNIT_FACTOR
        if telling and far and 1 / 2 < new.fill / old.fill / factor < 2:
            return f"seems to be in other units, with a median of {new.fill:g}, not {old.fill:g}"
    return None
