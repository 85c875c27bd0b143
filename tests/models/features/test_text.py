import re
import uuid
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from ordsel.core.errors import Invalid
from ordsel.features import Encoder
from ordsel.features.free_text import is_free_text
from ordsel.features.text import LONGEST, PENALTY, _hashed

SCRIPTS = {
    "english": (" ", "the box came on my desk today with it", "awful fine superb"),
    "russian": (" ", "коробка пришла вчера домой вместе курьер заказ", "ужасно средне отлично"),
    "hindi": (" ", "डिब्बा आज घर आया और मैंने खोला", "खराब ठीक शानदार"),
    "chinese": ("", "今天 包裹 到了 我们 打开 商品 快递", "糟糕 一般 满意"),
    "thai": ("", "วันนี้ พัสดุ มาถึง เปิดดู สินค้า ร้านค้า", "ผิดหวัง พอใช้ ยอดเยี่ยม"),
}


def reviews(script="english", rows=240, seed=0):
    gap, filler, telling = SCRIPTS[script]
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    texts = [
        gap.join(random.permutation([*random.choice(filler.split(), 7), telling.split()[stars]]))
        for stars in y
    ]
    return pl.DataFrame({"review": texts, "y": y})


@pytest.fixture
def encoder(learn):
    return learn(reviews(), class_order=[0, 1, 2])[0]


@pytest.mark.parametrize("script", SCRIPTS)
def test_one_word_decides_in_any_script(learn, script):
    encoder, _ = learn(reviews(script), class_order=[0, 1, 2])
    fresh, (worst, _, best) = reviews(script, seed=1), SCRIPTS[script][2].split()
    assert np.corrcoef(encoder.from_frame(fresh).X.sum(axis=1), fresh["y"])[0, 1] > 0.95
    down, up = encoder.columns[0].words
    assert (down[0] in worst, up[0] in best) == (True, True)


def test_classes_without_an_order_have_words_of_their_own(learn):
    encoder, _ = learn(reviews().with_columns(y=pl.format("c{}", "y")))
    assert [words[0] for words in encoder.columns[0].words] == ["awful", "fine", "superb"]


def test_tokens_are_the_words_their_pairs_and_the_pieces():
    for text in "Not good, not GOOD at all", "it's a 10/10", "", "née  à Zürich.":
        words = re.findall(r"\w+", text.lower().replace("'", ""))
        spaced = f" {' '.join(words)} "
        pieces = {spaced[i : i + 4] for i in range(len(spaced) - 3)}
        pairs = set(pairwise(words))
        assert len(_hashed([text])[0]) == 1 + len({*words}) + len(pairs) + len(pieces)


def test_the_hashes_are_those_of_stored_models():
    assert _hashed(["Ok 好!"])[0].tolist() == [
        259220,
        1329,
        772859,
        30236,
        37771,
        945314,
        36825,
        32617,
        563349,
        676827,
    ]


def test_the_effects_are_a_ridge_regression(encoder):
    table, [column] = reviews(), encoder.columns
    learner, weight = column.learner(table["review"], None), np.arange(table.height) % 3.0
    X = csr_array((column.rarity[learner.terms], learner.terms, learner.starts)).toarray()
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    y = table["y"].to_numpy() - 1.0
    expected = Ridge(PENALTY, fit_intercept=False).fit(X, y, weight).predict(X)
    scores = learner.scores(np.arange(len(y)), learner.fit(y[:, None], weight))
    assert_allclose(scores[:, 0], expected, atol=0.03)


def test_a_text_has_one_encoding_in_any_form_and_batch(encoder, encode_file):
    table = reviews(rows=1500, seed=2).select("review")
    X = encoder.from_frame(table).X
    assert_array_equal(X, encoder.from_rows(table.to_dicts()).X)
    assert_array_equal(X, encode_file(encoder, table.write_csv()).X)
    assert_array_equal(X[1100], encoder.from_rows([[f" {table[1100, 0].upper()}. "]]).X[0])
    blanks = encoder.from_rows([[None], [""], ["  "], ["?"]])
    assert np.ptp(blanks.X, axis=0).max() == 0
    assert "missing" in blanks.warnings[0]


def test_any_string_is_a_text_and_only_its_start_is_read(encoder):
    random = np.random.default_rng(0)
    odd = ["".join(map(chr, random.integers(top, size=300))) for top in (128, 0x4000, 0x110000)]
    odd += ["ﷺ" * LONGEST, "a!" * LONGEST, "好" * LONGEST, 5, 0.5, True]
    assert np.abs(encoder.from_rows([[text] for text in odd]).X).max() < 10
    long = "box " * (LONGEST // 4)
    assert_array_equal(*encoder.from_rows([[long + "superb"], [long + "awful"]]).X)
    with pytest.raises(Invalid, match="Row 1, column 'review'"):
        encoder.from_rows([["fine"], [["fine"]]])


def test_a_rare_word_leaves_no_trace(learn):
    secret = "zqxjv kwyvz"
    table = reviews().vstack(pl.DataFrame({"review": [f"{secret} superb"] * 12, "y": [2] * 12}))
    [column] = learn(table, class_order=[0, 1, 2])[0].columns
    assert not np.isin(_hashed([secret])[0], column.buckets).any()
    assert "zqxjv" not in str(column.dump())


PROSE = {
    "stock phrases": [f"the parcel was {a} and the box was {b}" for a in "abc" for b in "xy"] * 20,
    "templates": [f"Order {i} {['came too late', 'was just great'][i % 2]}" for i in range(99)],
    "titles": [f"{a}ing {b}er" for a in "abcdefghij" for b in "abcdefghij"] * 2,
}
NOT_PROSE = {
    "uuids": [str(uuid.UUID(int=i * 3**70 % 2**128)) for i in range(99)],
    "addresses": [f"{a}nn.{b}ee@example.com" for a in "abcdefghij" for b in "abcdefghij"],
    "codes": [f"order number {i} of the shop" for i in range(99)],
    "plates": [f"{a}B {a < b:d}23 {b}D" for a in "ABCDEFGHIJ" for b in "ABCDEFGHIJ"],
    "names": [f"{a}nna van {b}erg" for a in "ABCDEFGHIJ" for b in "ABCDEFGHIJ"],
    "chinese names": [a + b + "明" for a in "王李张刘陈杨黄赵吴周" for b in "伟芳娜敏静丽强磊军洋"],
    "answers": ["I agree", "I neither agree nor disagree", "I disagree", "no", "not at all"] * 20,
}


@pytest.mark.parametrize("kind", PROSE | NOT_PROSE)
def test_text_is_told_from_identifiers_and_answers(kind):
    assert is_free_text(pl.Series((PROSE | NOT_PROSE)[kind])) == (kind in PROSE)


def test_the_request_overrides_what_is_recognised(upload, fit):
    dataset = upload(reviews().with_columns(word=pl.col("review").str.head(3)).write_csv())
    assert fit(dataset)[2].types == ["text", "category"]
    assert fit(dataset, text=["Word"], categorical=["review"])[2].types == ["category", "text"]
    with pytest.raises(Invalid, match="'y' is the target"):
        fit(dataset, text=["y"])


@pytest.mark.parametrize(
    "damage",
    [
        {"buckets": lambda old: old + 2**20},
        {"rarity": lambda old: old[1:]},
        {"effects": lambda old: old[:, :0]},
        {"effects": lambda old: old * np.nan},
    ],
)
def test_a_damaged_text_does_not_load(encoder, damage):
    state = encoder.dump()
    [column] = state["columns"]
    column |= {name: change(column[name]) for name, change in damage.items()}
    with pytest.raises(ValueError, match="do not fit together"):
        Encoder.load(state)
