"""What a fit will learn from, settled before it is queued."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

import polars as pl
from pydantic import BaseModel

from ordsel.core.errors import Invalid
from ordsel.core.schemas import Direction, Label
from ordsel.features.classes import find_classes
from ordsel.features.constraints import constrained, find_directions
from ordsel.features.free_text import is_free_text
from ordsel.features.labels import Lookup
from ordsel.features.leakage import drawn_rows, restates
from ordsel.features.screening import reason_to_leave_out
from ordsel.features.target import Target, unlabelled_warning, weights_of
from ordsel.features.traits import Recipe, Trait, traits_of
from ordsel.tables import Column, TableInfo
from ordsel.tables.spelling import ROW, find_columns, listing, show
from ordsel.tables.values import is_marker, map_distinct


class Plan(BaseModel):
    target: str
    classes: list[Label]
    ordered: bool
    # The request or the file says so. Numbers order themselves, but may be mere codes.
    order_given: bool
    class_counts: list[int]
    columns: list[Column]  # the features, with the types that they are encoded as
    traits: dict[str, list[Trait]] = {}
    monotone: dict[str, Direction] = {}
    missing: list[str]  # the upload's own markers
    weight: str | None
    group: str | None = None
    time: str | None = None
    independent: bool = False  # the request says that no rows belong together
    width: int
    warnings: list[str]

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    def recipes(self, scale: bool = True) -> list[Recipe]:
        target = len(self.classes), self.order_given
        free = (Recipe(one, self.traits.get(one.name, ()), scale, *target) for one in self.columns)
        return [constrained(one, self.monotone.get(one.column.name)) for one in free]

    def target_column(self) -> Target:
        return Target(name=self.target, classes=self.classes, ordered=self.ordered)


def plan_fit(
    table: pl.LazyFrame,
    info: TableInfo,
    *,
    target: str,
    features: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    text: Sequence[str] | None = None,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    monotone: Mapping[str, Direction] | None = None,
    weight: str | None = None,
    group: str | Literal[False] | None = None,
    time: str | None = None,
    class_order: Sequence[Label] | None = None,
    needs_order: bool = False,
) -> Plan:
    """Check a fit request against its table. Raises `Invalid`."""
    columns = {column.name: column for column in info.columns}
    [target] = find_columns([target], columns, "target")
    weight = None if weight is None else find_columns([weight], columns, "weight")[0]
    independent = group is False
    group = find_columns([group], columns, "group")[0] if isinstance(group, str) else None
    time = None if time is None else find_columns([time], columns, "time")[0]
    as_category = set(find_columns(categorical or (), columns, "categorical"))
    ordered = ordered or {}
    orders = dict(zip(find_columns(ordered, columns, "ordered"), ordered.values(), strict=True))
    as_text = set(find_columns(text or (), columns, "text")) - as_category
    _check_types(target, as_text, orders.keys())
    candidates = _candidates(columns, features, ignore, target, weight, group)
    directions = find_directions(monotone or {}, columns, candidates)
    needs_order = needs_order or bool(directions)

    rows = table.with_row_index(ROW).filter(pl.col(target).is_not_null())
    labels = rows.select(target).collect().to_series()
    settled = bool(info.reading.missing)
    classes = find_classes(
        labels, columns[target], class_order, insist=target in as_category, settled=settled
    )
    if needs_order and not classes.ordered:
        message = f"The labels of {show(target)} have no known order: {listing(classes.labels, 50)}"
        remedy = "List them from low to high in `class_order`."
        raise Invalid.at(message, remedy, field="class_order", code="class_order_needed")
    if weight is not None:
        weights_of(rows.select(ROW, weight).collect(), weight)

    for field, name in (("group", group), ("time", time)):
        if name is not None:
            _check_splitting(rows.select(name).collect().to_series(), field, target)
    warnings = unlabelled_warning(info.rows - len(labels), target)
    if needs_order and class_order is None and columns[target].order:
        warnings.append(f"The class order is the file's own: {listing(classes.labels)}.")
    order_given = needs_order or class_order is not None or bool(columns[target].order)
    y = map_distinct(labels, Lookup(classes.labels).find, pl.Int64()).fill_null(0).to_numpy()
    chosen, traits, width, left_out = [], {}, 0, defaultdict(list)
    drawn = drawn_rows(labels)
    for cells in _each_column(rows, candidates, info.rows):
        column, own = columns[cells.name], list[Trait]()
        if column.name in orders:
            column = _ordered(column, cells, orders[column.name])
        elif column.name in as_category and column.type != "boolean":
            column = column.model_copy(update={"type": "category"})
        elif column.name in as_text or (
            column.type == "category" and not column.order and is_free_text(cells.cast(pl.String))
        ):
            column, own = column.model_copy(update={"type": "category"}), ["text"]
        elif (
            features is None
            and column.name not in directions
            and (reason := reason_to_leave_out(cells, bool(info.reading.header_row)))
        ):
            left_out[reason].append(column.name)
            continue
        if restates(cells, *drawn):
            warnings.append(
                f"Column {show(column.name)} alone gives the target {show(target)} almost exactly. "
                "If it is only known once the class is, scores will mislead: name it in `ignore`."
            )
        chosen.append(column)
        traits[column.name] = own or traits_of(cells, column, y)
        free = Recipe(column, traits[column.name], classes=len(classes.labels), ordered=order_given)
        width += constrained(free, directions.get(column.name)).width(cells)
    warnings += [
        f"Left out as {reason}: {listing(names)}. Name a column in `features` to use it."
        for reason, names in left_out.items()
    ]
    if not chosen:
        hint = " ".join(warnings[-len(left_out) :] if left_out else [])
        raise Invalid.at("No column is left to learn from.", hint, field="features")
    return Plan(
        target=target,
        classes=classes.labels,
        ordered=classes.ordered,
        order_given=order_given,
        class_counts=classes.counts,
        columns=chosen,
        traits=traits,
        monotone=directions,
        missing=info.reading.missing,
        weight=weight,
        group=group,
        time=time,
        independent=independent,
        width=width,
        warnings=warnings,
    )


def _candidates(
    columns: Collection[str],
    features: Sequence[str] | None,
    ignore: Sequence[str] | None,
    target: str,
    weight: str | None,
    group: str | None,
) -> list[str]:
    """The columns that the request leaves to learn from."""
    unwanted = {target, weight, *find_columns(ignore or (), columns, "ignore")}
    asked = find_columns(features or (), columns, "features")
    if features is None:
        unwanted.add(group)
    if target in asked or target == weight:
        message = f"The target {show(target)} cannot also be a feature or the weight."
        raise Invalid.at(message, field="target")
    names = dict.fromkeys(columns if features is None else asked)
    return [name for name in names if name not in unwanted]


def _check_types(target: str, as_text: set[str], ordered: Collection[str]) -> None:
    for field, named in ("text", as_text), ("ordered", ordered):
        if target in named:
            remedy = "The order of the classes is `class_order`." * (field == "ordered")
            message = f"`{field}` is for features, and {show(target)} is the target."
            raise Invalid.at(message, remedy, field=field, column=target)
    if both := sorted(as_text.intersection(ordered)):
        raise Invalid.at(f"{listing(both)} cannot be both `text` and `ordered`.", field="text")


def _ordered(column: Column, cells: pl.Series, order: Sequence[Label]) -> Column:
    """The column as a category whose levels are all in `order`."""
    lookup, name = Lookup(order), column.name
    levels = cells.drop_nulls().unique(maintain_order=True).cast(pl.String)
    if twice := [level for i, level in enumerate(order) if lookup.find(level) != i]:
        fault = f"lists {listing(twice)} twice"
    elif lacking := [
        level
        for level in levels.head(10_000)
        if lookup.find(level) is None and not is_marker(level)
    ]:
        fault = f"lacks {listing(lacking)}"
    else:
        kind = "boolean" if column.type == "boolean" else "category"
        return column.model_copy(update={"type": kind, "order": [*map(str, order)]})
    remedy = "List each of its levels once, from low to high."
    raise Invalid.at(f"The order of {show(name)} {fault}", remedy, field="ordered", column=name)


def _check_splitting(cells: pl.Series, field: str, target: str) -> None:
    """Refuse a `group` or `time` column that cannot split the rows."""
    if cells.name == target:
        fault, remedy = "is the target", f"Name another column as `{field}`."
    elif field == "time" and not (cells.dtype.is_numeric() or cells.dtype.is_temporal()):
        fault, remedy = "holds no dates or numbers", "Name a column that does."
    elif cells.has_nulls():
        fault = f"has no value in {cells.null_count():,} of the rows"
        remedy = f"Give every row a {field}"
        remedy += "; one that belongs with no other can have its own." if field == "group" else "."
    elif cells.n_unique() < 2:
        fault, remedy = "has only one value", f"Cross-validation needs at least two {field}s."
    else:
        return
    message = f"The {field} column {show(cells.name)} {fault}"
    raise Invalid.at(message, remedy, field=field, column=cells.name)


def _each_column(rows: pl.LazyFrame, names: list[str], height: int) -> Iterator[pl.Series]:
    """A few columns at a time, so that the server never holds a large table."""
    step = 1 + 5_000_000 // height
    for start in range(0, len(names), step):
        yield from rows.select(names[start : start + step]).collect()
