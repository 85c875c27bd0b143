"""What encoding a batch has to tell the caller: findings, and refusals that name the place."""

import polars as pl

from ordsel.core.errors import Fault, Invalid
from ordsel.features.category import Category
from ordsel.features.drift import Findings
from ordsel.features.layout import Feature
from ordsel.features.quantity import Quantity
from ordsel.tables import Column
from ordsel.tables.numbers import split_unit
from ordsel.tables.spelling import LINE, ROW, show


class Report:
    def __init__(self, frame: pl.DataFrame | None = None) -> None:
        self._frame = frame
        self.findings = Findings()
        self._units: dict[str, str] = {}

    def unknown(self, column: Category, cell: object) -> None:
        self.findings.unseen.setdefault(column.name, {})[str(cell)] = None

    def check_style(self, column: Quantity, text: str) -> None:
        doubts = self.findings.doubts
        if column.name in doubts or column.style is None:
            return
        if column.type == "number":
            if ("," if column.style == "." else ".") in text and column.format.is_ambiguous(text):
                doubts[column.name] = (
                    f"Column {show(column.name)}: {show(text)} was read as {column.read(text):g}, "
                    f"since the model's decimal mark is {show(column.style)}."
                )
        elif text[4:5] != "-" and column.format.read(text) is None and column.format.read_any(text):
            doubts[column.name] = (
                f"Column {show(column.name)}: {show(text)} is not in the model's order, "
                f"{column.style}, in which any date that allows it was read. Write YYYY-MM-DD."
            )

    def accepts_unit(self, column: Quantity, text: str) -> bool:
        """Whether the unit of `text` is that of the model, and of the values before it."""
        unit = column.heeds_units and split_unit(text).unit
        return not unit or (
            column.takes(unit) and self._units.setdefault(column.name, unit) == unit
        )

    def unreadable(self, i: int, column: Feature, cell: object) -> Invalid:
        if isinstance(column, Quantity) and (found := self._conflict(column, cell)):
            return self._refusal(i, column.name, f"{show(cell)} {found[0]}", found[1])
        kind = "finite number" if column.type == "number" else column.type
        remedy = "Correct it, or send null or an empty cell for a missing value."
        return self._refusal(i, column.name, f"{show(cell)} is not a {kind}", remedy)

    def _conflict(self, column: Quantity, text: object) -> tuple[str, str] | None:
        """Why `text` was refused though it is a value, and the remedy."""
        if not isinstance(text, str):
            return None
        unit, format = split_unit(text).unit, column.format
        if column.type == "number" and format._replace(unit=unit).read_any(text) is not None:
            if not column.takes(unit):
                return other_unit(column, unit)
            if unit and (before := self._units.get(column.name, unit)) != unit:
                return f"is in {show(unit)}, but other rows are in {show(before)}", "Use one unit."
        remedy = f"With a file, give {format.choice}."
        if column.type == "date":
            remedy = f"Write it as YYYY-MM-DD. {remedy}"
        if format.is_ambiguous(text):
            return f"can be read as two {column.type}s", remedy
        if format.read_any(text) is not None:
            return "is written unlike the rest of its column", "Write the whole column in one way."
        return None

    def lacks_unit(self, i: int, column: Quantity, value: float) -> Invalid:
        fault, remedy = no_unit(column, value)
        return self._refusal(i, column.name, f"{value:g} {fault}", remedy)

    def too_large(self, i: int, column: Quantity, value: float) -> Invalid:
        remedy = "A value must be within 1e150 of zero, before and after scaling."
        return self._refusal(i, column.name, f"{value:g} is too large", remedy)

    def _refusal(self, i: int, name: str, message: str, remedy: str) -> Invalid:
        fault, frame = Fault(message=message, row=i, column=name), self._frame
        if frame is not None and ROW in frame.columns:
            fault.row = frame[ROW][i]
        if frame is not None and LINE in frame.columns:
            fault.line = frame[LINE][i]
        place = f"Row {fault.row}" + (f" (line {fault.line})" if fault.line else "")
        return Invalid(
            f"{place}, column {show(name)}: {message}. {remedy}", fault, code="invalid_value"
        )


def other_unit(column: Quantity, unit: str) -> tuple[str, str]:
    trained = f"in {show(column.unit)}" if column.unit else "on plain numbers"
    if unit == "%" and not column.unit:
        trained += f" up to {column.largest:g}"
    remedy = "Write it as the training table did, since units are not converted."
    return f"is in {show(unit)}, but the model was fitted {trained}", remedy


def no_unit(column: Quantity, value: float) -> tuple[str, str]:
    fault = f"has no unit, and is far above the model's values in {show(column.unit)}"
    if column.unit == "%":
        return fault, f"If it is {value:g}%, write that, or the fraction {value / 100:g}."
    return fault, "Write it with its unit."


def respelled(column: Column, why: str, field: str) -> Invalid:
    message = f"The upload did not keep column {show(column.name)} as it was written, but {why}"
    remedy = f"Upload it again with `categorical={column.name}` and `merge_spellings=false`."
    return Invalid.at(message, remedy, field=field, column=column.name)
