"""When two spellings are one name or one category, and how to quote them in a message."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from difflib import get_close_matches
from itertools import islice

from ordsel.core.errors import Fault, Invalid

# For messages: a row's line in its file, and its position in its dataset. Names are stripped, so
# no column of a file is called this.
LINE, ROW = " line", " row"

TRUTH = {"false": False, "no": False, "true": True, "yes": True}
NUMERAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")

# Of the columns that are missing, so many are named in words. `errors` has the rest too.
MOST_ABSENT = 200


def tidy(text: str) -> str:
    """`text` without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text).strip().strip("\0\ufeff\u200b")


def fold(text: str) -> str:
    """The same for `Very Low`, `very_low` and `VERY LOW.`"""
    words = unicodedata.normalize("NFKC", tidy(text)).casefold().replace("_", " ").split()
    return _FULL_STOP.sub("", " ".join(words)) or text


def identity(value: object) -> object:
    """The same for any spelling of a category, in any JSON type: 5, 5.0, "05"; true, "Yes", 1."""
    text = fold(str(value))
    if NUMERAL.fullmatch(text):
        return Decimal(text)
    return TRUTH.get(text, re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", " ", text))


def find_columns(wanted: Iterable[str], names: Collection[str], field: str) -> list[str]:
    """Each of `wanted` as `names` spells it."""
    names = [name for name in names if name not in (LINE, ROW)]
    exact, wanted = set(names), list(wanted)
    if exact.issuperset(wanted):
        return wanted
    folded = {fold(name): name for name in names}
    found = [
        (name, name if name in exact else folded.get(fold(name), folded.get(f"column {name}")))
        for name in wanted
    ]
    if absent := [name for name, match in found if match is None]:
        raise _not_found(absent, folded, field)
    return [match for _, match in found if match is not None]


def _not_found(absent: list[str], folded: dict[str, str], field: str) -> Invalid:
    def fault(names: list[str]) -> str:
        listed, several = listing(names, MOST_ABSENT), len(names) > 1
        if field == "rows":
            return f"There {'are no columns' if several else 'is no column'} {listed} in `rows`."
        columns = f"columns {listed}, which are" if several else f"column {listed}, which is"
        return f"`{field}` names the {columns} not in the table."

    remedy = f"The columns are {listing(folded.values())}."
    if near := get_close_matches(fold(absent[0])[:200], folded, n=1):
        meant = f" for {show(absent[0])}" * (len(absent) > 1)
        remedy = f"Did you mean {show(folded[near[0]])}{meant}?"
    faults = (Fault(message=fault([name]), field=field, column=name) for name in absent[:10_000])
    return Invalid(f"{fault(absent)} {remedy}", *faults, code="missing_columns")


def show(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"


def listing(values: Collection[object], most: int = 20) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(show, islice(values, most))) + more
