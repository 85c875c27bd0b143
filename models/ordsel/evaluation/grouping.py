"""Which rows of a table belong together: those that a request names, copies, and subjects."""

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from ordsel.core.arrays import Indices
from ordsel.core.copies import AGREEMENT, FEW_COPIES, NEGLIGIBLE, copy_groups
from ordsel.core.splits import Splitter
from ordsel.evaluation.near_copies import components, near_copies
from ordsel.evaluation.subjects import subject_column
from ordsel.features import Labelled, Plan
from ordsel.features.shared_values import is_nobody, ranks_of
from ordsel.tables.spelling import ROW, show

# Texts of up to this many characters recur by nature.
LONGEST_PHRASE = 40


class Validation(BaseModel):
    """How rows were held out."""

    group: str | None = Field(None, description="Rows that share its value stayed together.")
    group_noticed: bool = Field(False, description="Whether Ordsel chose that column itself.")
    time: str | None = Field(None, description="Tested rows were later than those learnt from.")
    copied_rows: int = Field(0, description="Rows that copy another, and stayed together with it.")

    @property
    def warnings(self) -> list[str]:
        notes, freely = [], 'if rows are independent, set "group": false.'
        if self.group_noticed:
            notes.append(
                f"Column {show(self.group)} seems to identify subjects that have several rows, so "
                "each one's rows are held out together. Scores and sets then hold for new "
                "subjects, and `known_subjects` has the score for known ones. To choose another "
                f"column, name it as `group`; {freely}"
            )
        if self.copied_rows:
            notes.append(
                f"{self.copied_rows:,} rows are copies of others, or nearly, so copies are held "
                f"out together. Scores and sets then hold for new rows; {freely}"
            )
        return notes


def find_splitter(plan: Plan, data: Labelled, seed: int) -> tuple[Splitter, Validation]:
    """With a time column nothing is looked for: later rows are tested as they come."""
    frame, y, group = data.frame, data.y, plan.group
    groups = None if group is None else ranks_of(frame[group])
    if plan.time is not None:
        time = ranks_of(frame[plan.time]).astype(np.float64)
        return Splitter(y, seed, data.weight, groups, time), Validation(group=group, time=plan.time)
    if plan.independent:
        return Splitter(y, seed, data.weight), Validation()
    copies = _copies(frame.select(pl.selectors.by_name(plan.features)), y)
    once: Indices | slice = slice(None)
    copied_from: Indices | slice = slice(None)
    if copies is not None:
        _, once, copied_from = np.unique(copies, True, True)
    if group is None:
        others = frame.drop(pl.selectors.by_name(ROW, plan.target, *filter(None, [plan.weight])))
        if (group := subject_column(others[once], y[once], plan.ordered)) is not None:
            groups = ranks_of(frame[group])
            groups = np.where(is_nobody(frame[group], groups), np.arange(len(y)) + len(y), groups)
        elif (near := near_copies(frame[once], plan, y[once])) is not None:
            copies = near[copied_from]
    # A text that has come again may do so later, so it counts as a subject, not as a copy.
    for name in (name for name, traits in plan.traits.items() if "text" in traits):
        if (same := _repeated_texts(frame[name][once], y[once])) is not None:
            group, groups = group or name, _joined(groups, same[copied_from])
    noticed = group != plan.group
    copied = 0 if copies is None else len(y) - len(np.unique(copies))
    return (
        Splitter(y, seed, data.weight, _joined(groups, copies), None, noticed, copies),
        Validation(group=group, group_noticed=noticed, copied_rows=copied),
    )


def _copies(features: pl.DataFrame, y: Indices) -> Indices | None:
    counts = np.bincount(y)
    if len(y) - features.hash_rows().n_unique() <= NEGLIGIBLE * counts[counts > 0].min():
        return None
    return copy_groups(np.column_stack([cells.hash().to_numpy() >> 11 for cells in features]), y)


def _repeated_texts(cells: pl.Series, y: Indices) -> Indices | None:
    """Rows that share a long text and mostly a class, unless many do, as with a stock phrase."""
    long = (cells.cast(pl.String).str.len_chars() > LONGEST_PHRASE).fill_null(False).to_numpy()
    _, first, kind, sizes = np.unique(cells.hash().to_numpy(), True, True, True)
    rows, few = np.arange(len(cells)), sizes[kind] <= FEW_COPIES
    groups = np.where(long & few, first[kind], rows)
    again = groups != rows
    matter = again.mean() > NEGLIGIBLE and (y == y[groups])[again].mean() >= AGREEMENT
    return groups if matter else None


def _joined(groups: Indices | None, copies: Indices | None) -> Indices | None:
    """Groups that share a copied row become one, unless that would leave nothing to split."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    joined = components(groups, groups.max() + 1 + copies)[groups]
    return joined if np.bincount(joined).max() <= len(joined) / 2 else groups
