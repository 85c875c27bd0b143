"""How fast the models of `auto` answer a data frame in Python, against CatBoost's default model."""

import warnings
from collections import defaultdict
from statistics import geometric_mean

from benchmarks.accuracy.frame_peer import catboost_for
from benchmarks.accuracy.tables import MIXED, ORDINAL, SELECTION, split
from benchmarks.data import FOLDER
from benchmarks.timing import race, report, timer
from ordsel import Auto

ROWS = 1, 100, 10_000


def main() -> None:
    ratios = defaultdict(list)
    for suite in ORDINAL, SELECTION, MIXED:
        for table in suite.halves["untouched"]:
            rows = split(FOLDER, suite, table, 0)
            peer, blanks = catboost_for(rows.X, rows.ordered, rows.text)
            peer.fit(rows.X.fillna(blanks), rows.y)
            with warnings.catch_warnings(action="ignore"):
                order = range(rows.n_classes) if rows.ordered else None
                model = Auto(order, prefer="speed").fit(rows.X, rows.y)
                for count in ROWS:
                    X = rows.X_test.sample(count, replace=True, random_state=0)
                    # CatBoost takes no missing text, and is spared the time of filling it.
                    peers = {"CatBoost": timer(peer.predict, X.fillna(blanks))}
                    own, name, other = race(timer(model.predict, X), peers)
                    report(f"{table}, {count:,} rows", own, name, other)
                    ratios[suite.name, count].append(other / own)
    for (name, count), found in ratios.items():
        spread = f"{min(found):.1f} to {max(found):.1f}"
        print(f"{name}, {count:,} rows: {geometric_mean(found):.1f}x ({spread})")
