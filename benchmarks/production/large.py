"""Fit and predict 500,000 rows with default settings: time, progress and peak memory."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import polars as pl

from benchmarks import servers
from benchmarks.data import as_csv, graded
from benchmarks.timing import duration

METHODS = ("frank_hall", "a_posteriori")
POLL_SECONDS = 0.1


def measured(what: str, server: servers.Server, work: Callable[[], str]) -> None:
    start, peak = time.monotonic(), 0.0
    with ThreadPoolExecutor() as threads:
        running = threads.submit(work)
        while not running.done():
            peak = max(peak, server.megabytes())
            time.sleep(POLL_SECONDS)
    took = duration(time.monotonic() - start)
    print(f"{what:<22} {took:>8}  peak {peak:6,.0f} MB  {running.result()}", flush=True)


def follow(client: httpx.Client, path: str, body: Any) -> tuple[dict, str]:
    """A job once it has succeeded, and how its progress moved."""
    job = client.post(f"{path}?wait=0", json=body).raise_for_status().json()
    first_seen = {job["progress"]: time.monotonic()}
    while job["status"] in ("queued", "running"):
        time.sleep(POLL_SECONDS)
        job = client.get(f"/v1/jobs/{job['id']}").json()
        first_seen.setdefault(job["progress"], time.monotonic())
    assert job["status"] == "succeeded", job
    assert list(first_seen) == sorted(first_seen), "progress went backwards"
    pause = duration(pl.Series(first_seen.values()).diff().max())
    return job, f"{len(first_seen) - 1} steps of progress, at most {pause} apart"


def main(rows: int = 500_000) -> None:
    X, y = graded(2 * rows)
    with TemporaryDirectory() as scratch, servers.ordsel(Path(scratch)) as server:

        def upload(name: str, content: bytes) -> str:
            server.put(f"/v1/datasets/{name}", content=content).raise_for_status()
            return f"{rows:,} rows of {X.shape[1]} features, {len(content) / 1e6:,.0f} MB"

        def fit(method: str) -> str:
            body = {"dataset": "train", "target": "y", "method": method}
            return follow(server, f"/v1/models/{method}/fit", body)[1]

        def predict(method: str) -> str:
            job, progress = follow(server, f"/v1/models/{method}/batch", {"dataset": "new"})
            reply = server.get(f"/v1/jobs/{job['id']}/result?format=parquet").raise_for_status()
            (column,) = job["result"]["columns"]["labels"]
            labels = pl.read_parquet(reply.content)[column].to_numpy()
            return f"{progress}; accuracy {(labels == y[rows:]).mean():.3f}"

        for name, part in (("train", slice(rows)), ("new", slice(rows, None))):
            measured(f"upload {name}", server, partial(upload, name, as_csv(X[part], y[part])))
        for method in METHODS:
            measured(f"fit {method}", server, partial(fit, method))
            measured(f"predict {method}", server, partial(predict, method))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.production.large", description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    main(**vars(parser.parse_args()))
