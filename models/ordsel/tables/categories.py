"""The spellings in a text column: which to merge, and whether they only say yes and no."""

from collections import Counter, defaultdict
from itertools import islice

import polars as pl

from ordsel.tables.spelling import TRUTH, fold, listing, show, tidy
from ordsel.tables.values import FEW_CELLS, is_marker

# With more, a column holds identifiers or prose, and counting them would take unbounded memory.
MOST_SPELLINGS = 50_000
# Among identifiers, `aB3` and `Ab3` are not the same.
FEWEST_IDENTIFIERS = 20
FEWEST_WORDS = 3  # on average, in free text


class Spellings:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, cells: pl.Series) -> None:
        if len(self.counts) <= MOST_SPELLINGS:
            self.counts.update(tally(cells, MOST_SPELLINGS + 1)[0])

    def groups(self, merge: bool) -> list[list[str]]:
        """The spellings of each category, the commonest first. Free text has no categories."""
        counts, groups = self.counts, defaultdict(list)
        if len(counts) > MOST_SPELLINGS or self._is_free_text():
            return []
        if len(counts) >= FEWEST_IDENTIFIERS and are_distinct(len(counts), counts.total()):
            merge = False
        for text in sorted(counts, key=lambda text: (-counts[text], text)):
            groups[fold(text) if merge else tidy(text)].append(text)
        return list(groups.values())

    def _is_free_text(self) -> bool:
        """Many different phrases, unlike the few long answers of a rating scale."""
        texts = list(islice(self.counts, 1_000))
        varied = len(texts) > min(FEWEST_IDENTIFIERS, self.counts.total() / 2)
        return varied and sum(len(text.split()) for text in texts) >= FEWEST_WORDS * len(texts)


def tally(cells: pl.Series, most: int) -> tuple[dict[str, int], int]:
    """The counts of the first `most` distinct cells, and how many are distinct."""
    if len(cells) < FEW_CELLS:
        counts = Counter(filter(None, cells.to_list()))
        return dict(islice(counts.items(), most)), len(counts)
    groups = cells.drop_nulls().to_frame("cell").group_by("cell", maintain_order=True).len()
    return dict(groups.head(most).rows()), groups.height


def are_distinct(distinct: int, cells: int) -> bool:
    """Whether nearly every cell is unlike the others, as identifiers are."""
    return distinct >= 0.95 * cells


def replacements(groups: list[list[str]]) -> dict[str, str]:
    usual = {text: tidy(group[0]) for group in groups for text in group}
    return {text: spelling for text, spelling in usual.items() if text != spelling}


def truths(groups: list[list[str]]) -> dict[str, bool | None] | None:
    """What each spelling means, if the column is boolean."""
    words = {fold(group[0]) for group in groups}
    # R writes NA among TRUE and FALSE, but beside yes and no it may be a third answer.
    if words & {"true", "false"}:
        words = {word for word in words if not is_marker(word)}
    if not words or not words <= TRUTH.keys():
        return None
    return {text: TRUTH.get(fold(text)) for group in groups for text in group}


def yes_and_no(groups: list[list[str]]) -> list[str] | None:
    """How a boolean column spells false and true, if that is with no and yes."""
    words = {fold(group[0]): tidy(group[0]) for group in groups}
    if words.keys() <= {"no", "yes"}:
        return [words.get("no", "no"), words.get("yes", "yes")]
    return None


def describe_merges(name: str, groups: list[list[str]]) -> str | None:
    merges = [
        f"{listing(group[1:], 5)} into {show(group[0])}"
        for group in groups
        if len(set(map(tidy, group))) > 1
    ]
    if not merges:
        return None
    more = f"; and {len(merges) - 10:,} more" if len(merges) > 10 else ""
    return (
        f"Column {show(name)}: merged {'; '.join(merges[:10])}{more}. "
        "`merge_spellings=false` keeps them apart."
    )
