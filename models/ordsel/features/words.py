"""The frequent words of a text column that point to higher or lower classes, or to each class."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from ordsel.core.arrays import Matrix
from ordsel.core.splits import Splitter
from ordsel.features.free_text import IDEOGRAPHS, UNSPACED
from ordsel.features.text import Text, as_texts, normalised

SAMPLE_TEXTS, SAMPLE_CHARACTERS = 5000, 1000
# Anyone who may predict can read these words, so each must be in this many different texts, in
# this share of them, and in texts of this many groups.
FEWEST_TEXTS, LEAST_SHARE, FEWEST_GROUPS = 10, 0.005, 3
STANDARD_ERRORS = 3
MOST_WORDS = 10

_WORD = rf"[{IDEOGRAPHS}]+|[{UNSPACED}]+|[[\w'@]--[{IDEOGRAPHS}{UNSPACED}]]+"
_PIECES = {re.compile(f"[{IDEOGRAPHS}]"): 2, re.compile(f"[{UNSPACED}]"): 4}


def telling_words(
    column: Text, cells: pl.Series, splitter: Splitter, targets: Matrix, ordered: bool
) -> list[list[str]]:
    """Those that point down and those that point up, or else some for each class.

    `targets` are the classes' scores. The model ranks the words, and the rows must bear them out.
    """
    classes = len(targets)
    sides = np.outer(np.arange(classes), [-1.0, 1.0]) if ordered else np.eye(classes)
    rows = splitter.sample_order()[: 4 * SAMPLE_TEXTS]
    cut = as_texts(cells.gather(rows)).fill_null("").str.head(SAMPLE_CHARACTERS)
    texts = pl.Series(map(normalised, cut), dtype=pl.String)
    texts = texts.str.replace_all("\u2019", "'").str.extract_all(_WORD)
    distinct = texts.list.join(" ").is_first_distinct().arg_true().head(SAMPLE_TEXTS)
    rows, places = rows[distinct.to_numpy()], defaultdict(list)
    for i, runs in enumerate(texts.gather(distinct).to_list()):
        for word in {word for run in runs for word in _words(run)}:
            places[word].append(i)
    groups = rows if splitter.groups is None else splitter.groups[rows]
    words = sorted(
        word
        for word, found in places.items()
        if len(found) >= max(FEWEST_TEXTS, LEAST_SHARE * len(rows))
        and len(set(groups[found])) >= FEWEST_GROUPS
    )
    values = sides[splitter.y[rows]]
    values = (values - values.mean(axis=0)) / values.std(axis=0).clip(1e-9)
    found = np.array(
        [values[places[word]].sum(axis=0) / len(places[word]) ** 0.5 for word in words]
    )
    said = column.sums(words) @ np.linalg.lstsq(np.c_[targets, np.ones(classes)], sides)[0][:-1]
    said = np.where(found.reshape(said.shape) > STANDARD_ERRORS, said, 0)
    return [[words[i] for i in np.argsort(-side)[:MOST_WORDS] if side[i] > 0] for side in said.T]


def _words(run: str) -> list[str]:
    """Where no spaces part the words, short pieces stand in for them."""
    for script, size in _PIECES.items():
        if script.match(run):
            return [run[start : start + size] for start in range(max(len(run) - size, 0) + 1)]
    return [] if re.search(r"[\d@]", run) else [run]
