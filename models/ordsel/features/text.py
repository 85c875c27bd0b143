"""Free text: a linear score of its hashed words and pieces. No text of a row is kept."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from ordsel.core.arrays import Indices, Matrix, Vector, slices, within
from ordsel.core.parallel import in_turn
from ordsel.core.splits import FOLDS
from ordsel.core.storable import Storable
from ordsel.features.residuals import OtherColumns
from ordsel.features.scores import is_bounded, score_labels
from ordsel.features.traits import Recipe
from ordsel.features.usual import Usual
from ordsel.kernels.text import BUCKETS, HALF, Codes, hash_texts, ridge, score_texts
from ordsel.tables.spelling import tidy

# Characters of a text that are read.
LONGEST = 10_000
# A word or piece that is in fewer different texts gets no weight, so no weight can give it away.
FEWEST_TEXTS = 3
# Scores are learnt from a sample of about this many characters, and have at most so many weights.
SAMPLE_CHARACTERS, MOST_WEIGHTS = 30_000_000, 2_000_000
# A word has several pieces, which together should not outweigh it.
PIECE_WEIGHT = 0.5
PENALTY, EPOCHS = 1.0, 6
# Texts are scored this many at a time, and a fit reports its progress after this many.
CHUNK, STEP = 1024, 4096


class Text(Storable):
    """The terms are the `buckets`, then one of no `rarity` that stands for all other buckets."""

    form: ClassVar[str] = "text"

    name: str
    type: Literal["text"] = "text"
    buckets: Indices
    rarity: Vector
    effects: Matrix
    # Frequent words: those that point down and those that point up, or else some for each class.
    words: list[list[str]] = Field(default_factory=list)
    usual: Usual | None = None

    @classmethod
    def fit(cls, cells: pl.Series, recipe: Recipe) -> Self:
        cells = as_texts(cells)
        tokens, starts = _hashed_in_chunks(cells.gather(_sample(cells)))
        wholes, first, repeats = np.unique(tokens[starts[:-1]], True, return_counts=True)
        distinct = np.isin(np.arange(len(starts) - 1), first).repeat(np.diff(starts))
        texts = np.bincount(tokens[distinct], minlength=BUCKETS)
        # A stock phrase is a term of its own. Only one who knows all of it can find its bucket.
        stock = wholes[repeats > 1]
        texts[stock] = texts[stock].clip(FEWEST_TEXTS)
        commonest = np.argsort(-texts, kind="stable")[: MOST_WEIGHTS // recipe.scores]
        buckets = np.sort(commonest[texts[commonest] >= FEWEST_TEXTS])
        rarity = 1 + np.log((len(first) + FEWEST_TEXTS) / texts[buckets])
        return cls(
            name=cells.name,
            buckets=buckets,
            rarity=np.append(rarity * np.where(buckets < HALF, 1, PIECE_WEIGHT), 0),
            effects=np.zeros((len(buckets) + 1, recipe.scores)),
            usual=Usual(rows=len(cells), missing=cells.null_count()),
        )

    def is_sound(self) -> bool:
        terms, scores = self.effects.shape
        agree = terms == len(self.rarity) == len(self.buckets) + 1 and scores > 0
        bounded = is_bounded(self.rarity) and is_bounded(self.effects)
        return agree and bounded and within(self.buckets, BUCKETS)

    @property
    def score_count(self) -> int:
        return int(self.effects.shape[1])

    @property
    def labels(self) -> list[str]:
        return score_labels(self.name, self.score_count)

    @cached_property
    def terms(self) -> Codes:
        """The term of each bucket."""
        terms = np.full(BUCKETS, len(self.buckets), np.uint32)
        terms[self.buckets] = np.arange(len(self.buckets))
        return terms

    def scores(self, texts: Sequence[Any] | pl.Series, effects: Matrix | None = None) -> Matrix:
        """A missing text is an empty one."""
        effects = self.effects if effects is None else effects
        scores = np.empty((len(texts), effects.shape[1]))
        for rows in slices(len(texts), CHUNK):
            tokens, starts = _hashed(texts[rows])
            scores[rows] = score_texts(self.terms.take(tokens), starts, self.rarity, effects)
        return scores

    def sums(self, words: Sequence[str]) -> Matrix:
        """What each word adds to the scores of a text, up to a factor."""
        tokens, starts = _hashed(words)
        terms = self.terms[tokens]
        return np.add.reduceat(self.rarity[terms, None] * self.effects[terms], starts[:-1])

    def learner(self, cells: pl.Series, _: OtherColumns) -> TextRidge:
        sample = _sample(cells := as_texts(cells))
        tokens, starts = _hashed_in_chunks(cells.gather(sample))
        return TextRidge(self, cells, sample, self.terms[tokens], starts)


@dataclass(frozen=True)
class TextRidge:
    """Learns a text's effects. `terms` and `starts` are those of the rows in `sample`."""

    folds: ClassVar[int] = FOLDS
    flags: ClassVar[int] = 0

    column: Text
    cells: pl.Series
    sample: Indices
    terms: Codes
    starts: Indices

    def fit(self, targets: Matrix, weight: Vector) -> Matrix:
        targets, weight = targets[self.sample], weight[self.sample]
        rows, random = weight.nonzero()[0], np.random.default_rng(0)
        turns = np.concatenate([random.permutation(rows) for _ in range(EPOCHS)])
        penalty, rarity = PENALTY / weight.clip(1e-100), self.column.rarity

        def solve(target: Vector) -> Vector:
            return ridge(self.terms, self.starts, rarity, target.copy(), penalty, turns)

        return np.column_stack(in_turn(solve, [*targets.T]))

    def scores(self, rows: Indices, effects: Matrix) -> Matrix:
        def of(part: slice) -> Matrix:
            return self.column.scores(self.cells.gather(rows[part]), effects)

        return np.concatenate(in_turn(of, [*slices(len(rows), STEP)]))


def as_texts(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).replace("?", None)


def normalised(text: str) -> str:
    # NFKC can make a text longer, and an upload has tidied its texts.
    return unicodedata.normalize("NFKC", tidy(text)[:LONGEST]).casefold()[:LONGEST]


def _hashed(cells: Sequence[str | None] | pl.Series) -> tuple[Codes, Indices]:
    texts = [normalised(cell) if cell else "" for cell in cells]
    points = np.frombuffer(bytearray("".join(texts), "utf-32-le", "surrogatepass"), np.uint32)
    return hash_texts(points, np.fromiter(accumulate(map(len, texts)), np.int64, len(texts)))


def _hashed_in_chunks(cells: pl.Series) -> tuple[Codes, Indices]:
    chunks = [cells[rows] for rows in slices(len(cells), STEP)]
    tokens, starts = zip(*in_turn(_hashed, chunks), strict=True)
    return np.concatenate(tokens), np.concatenate([[0], *map(np.diff, starts)]).cumsum()


def _sample(cells: pl.Series) -> Indices:
    """Random rows, or all if they are few enough. A row costs some characters even if empty."""
    order = np.random.default_rng(0).permutation(len(cells))
    lengths = cells.str.len_chars().fill_null(0).to_numpy().clip(50, LONGEST).astype(np.int64)
    return np.sort(order[lengths[order].cumsum() <= SAMPLE_CHARACTERS])
