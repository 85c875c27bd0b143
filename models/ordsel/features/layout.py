"""Where each feature's columns lie in the matrix."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ordsel.core.arrays import Indices
from ordsel.features.category import Category
from ordsel.features.quantity import Quantity
from ordsel.features.text import Text

Feature = Quantity | Category | Text


class Layout:
    """Numbers and dates come first, then categories, then texts. A feature's columns adjoin.

    `places` are those of all but the categories' 0/1 columns, in the order that they are made.
    """

    def __init__(
        self, quantities: Sequence[Quantity], categories: Sequence[Category], texts: Sequence[Text]
    ) -> None:
        features: list[Feature] = [*quantities, *categories, *texts]
        labels = [feature.labels for feature in features]
        self.labels = [label for own in labels for label in own]
        self.width = len(self.labels)
        ends = accumulate(map(len, labels))
        self.spans = {
            feature.name: slice(end - len(own), end)
            for feature, own, end in zip(features, labels, ends, strict=True)
        }
        self.starts = np.array([self.spans[one.name].start for one in categories], np.int64)
        self.flagged = np.flatnonzero([one.flags_missing for one in quantities])
        self.deriving = [
            (j, one)
            for j, one in enumerate(quantities)
            if one.date_parts or one.effects is not None
        ]
        self.numbered = [
            (j, one)
            for j, one in enumerate(categories)
            if one.indicators is not None or one.numbers.size
        ]
        columns = {name: range(self.width)[span] for name, span in self.spans.items()}
        places = [
            *(columns[one.name][0] for one in quantities),
            *(columns[one.name][1] for one in quantities if one.flags_missing),
            *(j for one in quantities for j in columns[one.name][1 + one.flags_missing :]),
            *(j for one in categories for j in columns[one.name][one.indicator_of.max() + 1 :]),
            *(j for one in texts for j in columns[one.name]),
        ]
        whole = not categories and places == [*range(len(places))]
        self.places: Indices | None = None if whole else np.array(places, np.int64)
