"""Whether a column of strings is free text, and not names, codes or the answers to a question."""

import re

import polars as pl

# Scripts that have a word for every few characters, with or without spaces.
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
UNSPACED = "\u0e00-\u109f\u1780-\u17ff"
WORDS_PER_IDEOGRAPH, WORDS_PER_UNSPACED = 0.6, 0.2
SAMPLE_ROWS, SAMPLE_VALUES, SAMPLE_CHARACTERS = 20_000, 500, 300
# The mean words that a column needs, by the different values that it has more than. The fewer
# they are, the likelier that they are fixed answers.
WORDS_NEEDED = {64: 1.5, 20: 3, 4: 6}
# People and firms have names of up to this many words, which are not in lower case.
NAME_WORDS = 3

_IDEOGRAPH, _UNSPACED = re.compile(f"[{IDEOGRAPHS}]"), re.compile(f"[{UNSPACED}]")
_GAP = re.compile(rf"[\s,;|{IDEOGRAPHS}{UNSPACED}]+")
_CODE = re.compile(r"[\d@]|://")


def is_free_text(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().gather_every(1 + len(cells) // SAMPLE_ROWS)
    values = sample.unique(maintain_order=True)
    values = values.gather_every(1 + len(values) // SAMPLE_VALUES).str.head(SAMPLE_CHARACTERS)
    wordings, words, lower = set(), 0.0, 0
    for value in values:
        spaced = [word for word in _GAP.split(value) if _is_word(word)]
        ideographs, unspaced = _IDEOGRAPH.findall(value), _UNSPACED.findall(value)
        words += len(spaced) + WORDS_PER_IDEOGRAPH * len(ideographs)
        words += WORDS_PER_UNSPACED * len(unspaced)
        lower += 2 * sum(map(str.islower, spaced)) >= max(len(spaced), 1)
        wordings.add((*spaced, *ideographs, *unspaced))
    if len(wordings) < 2:
        return False
    variety = len(wordings)
    if len(values) > min(max(WORDS_NEEDED), len(sample) / 2):
        variety = max(variety, 21)  # they seldom repeat, so are no fixed answers
    needed = next((count for least, count in WORDS_NEEDED.items() if variety > least), None)
    words /= len(values)
    named = lower < len(values) / 2 and words <= NAME_WORDS
    return needed is not None and words >= needed and not named


def _is_word(token: str) -> bool:
    return not _CODE.search(token) and any(map(str.isalpha, token))
