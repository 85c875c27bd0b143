"""Whole numbers that name things, such as products or postcodes, and measure nothing."""

import re

import polars as pl

from ordsel.core.arrays import Indices
from ordsel.features.shared_values import directions_of, explained_share, sampled

# Codes have at least this many values, whose rows explain this share more than a trend does.
FEWEST_CODES, OF_CODES = 30, 0.02
# And this share of all that they explain, if they are called like codes and if they are not: the
# steps and bends of a measurement's trend explain some too.
OWN_IF_NAMED, OWN = 0.3, 0.85

_CODE_NAME = re.compile(r"(\b|_)(id|no|nr|number|code|key|sku|zip)$|(?-i:[a-z](ID|Id))$", re.I)


def are_codes(cells: pl.Series, y: Indices) -> bool:
    """Whether whole numbers name things, so that each may say something of its own."""
    low, high = cells.min(), cells.max()
    if not (isinstance(low, int) and isinstance(high, int)):
        return False
    distinct = cells.n_unique()
    # Codes are numbered through, or all have the same length.
    coded = high - low < 4 * distinct or len(str(low)) == len(str(high)) > 2
    named = bool(_CODE_NAME.search(cells.name))
    if not (named or coded) or distinct < FEWEST_CODES / (3 if named else 1):
        return False
    cells, y = sampled(cells, y, distinct)
    outcomes = directions_of(y, True)[y]
    own = explained_share(cells, outcomes, by_value=True)
    least = OWN_IF_NAMED if named else OWN
    return own >= OF_CODES and own >= least * explained_share(cells, outcomes, by_value=False)
