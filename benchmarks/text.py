"""A table with a text of 50 words: predictions against skrub, and a fit on a million rows."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import polars as pl

from benchmarks import servers
from benchmarks.production.large import follow, measured
from benchmarks.timing import race, report, timer

WORDS, VOCABULARY, CLASSES = 50, 30_000, [1, 2, 3, 4, 5]


def reviews(rows: int) -> pl.DataFrame:
    """Made-up words with Zipf's frequencies. Their moods and two other columns give the class."""
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    spelled = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 10, VOCABULARY)]
    words = (VOCABULARY ** rng.random((rows, WORDS), np.float32)).astype(np.int32) - 1
    price, shop = rng.lognormal(size=rows).round(2), rng.integers(20, size=rows)
    score = rng.normal(size=VOCABULARY)[words].sum(axis=1) + 2 * np.log1p(price) + shop / 5
    texts = pl.Series(spelled).gather(words.ravel()).reshape((rows, WORDS)).arr.join(" ")
    y = 1 + (score + rng.normal(size=rows)).argsort().argsort() * len(CLASSES) // rows
    table = pl.DataFrame({"review": texts, "price": price, "shop": shop, "y": y})
    return table.with_columns(shop=pl.format("shop {}", "shop"))


def main() -> None:
    from skrub import tabular_pipeline

    table = reviews(20_000)
    train, new = table[:10_000], table[10_000:].drop("y")
    peer = tabular_pipeline("regressor").fit(train.drop("y").to_pandas(), train["y"].to_numpy())
    with TemporaryDirectory() as scratch, servers.ordsel(Path(scratch)) as server:
        server.put("/v1/datasets/train", content=train.write_csv()).raise_for_status()
        for method in "frank_hall_monotone", "auto":
            servers.fit(server, method, "train", method, class_order=CLASSES)

            def predict(body: bytes, path: str = f"/v1/models/{method}/predict") -> None:
                server.post(path, content=body).raise_for_status()

            for rows in 1, 100, 10_000:
                ours = timer(predict, orjson.dumps({"rows": new[:rows].to_dicts()}))
                theirs = {"skrub": timer(peer.predict, new[:rows].to_pandas())}
                report(f"{method}, {rows:,} rows over HTTP", *race(ours, theirs))


def million(rows: int = 1_000_000) -> None:
    content = reviews(rows).write_csv().encode()
    with TemporaryDirectory() as scratch, servers.ordsel(Path(scratch)) as server:

        def upload() -> str:
            server.put("/v1/datasets/train", content=content).raise_for_status()
            return f"{rows:,} rows, {len(content) / 1e6:,.0f} MB"

        def fit(method: str) -> str:
            body = {"dataset": "train", "target": "y", "method": method, "class_order": CLASSES}
            return follow(server, f"/v1/models/{method}/fit", body)[1]

        measured("upload", server, upload)
        for method in "auto", "frank_hall_monotone":
            measured(f"fit {method}", server, partial(fit, method))
