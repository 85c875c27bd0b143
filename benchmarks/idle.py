"""An idle server's memory, and how long its first heavy work waits. There is no peer."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks import servers
from benchmarks.data import as_csv, synthetic
from benchmarks.timing import duration, seconds
from ordsel_server.jobs.worker_pool import IDLE_SECONDS

LINEAR = {"kind": "frank_hall_monotone", "learner": {"kind": "logistic_regression"}}
MODELS = {"linear": LINEAR, "ordinal": "frank_hall_monotone", "selection": "a_posteriori"}


def main() -> None:
    X, y = synthetic(20_000, 20)
    rows = orjson.dumps({"rows": X.round(5).tolist()})
    with TemporaryDirectory() as scratch:
        with servers.ordsel(folder := Path(scratch)) as client:
            at_rest(client, "with no models", 2)
            client.put("/v1/datasets/train", content=as_csv(X[:1000], y[:1000])).raise_for_status()
            for name, method in MODELS.items():
                servers.fit(client, name, "train", method)
        with servers.ordsel(folder) as client:
            at_rest(client, f"with {len(MODELS)} models", 2)

            def predict() -> None:
                client.post("/v1/models/linear/predict", content=rows).raise_for_status()

            fit = partial(servers.fit, client, "linear", "train", LINEAR)
            for work, call in [("A linear fit", fit), (f"A request of {len(X):,} rows", predict)]:
                first, *later = (seconds(call, 0) for _ in range(4))
                print(f"{work}: {duration(first)} at first, then {duration(sorted(later)[1])}")
            at_rest(client, "after those", IDLE_SECONDS + 3)


def at_rest(client: servers.Server, state: str, pause: float) -> None:
    time.sleep(pause)
    print(f"Idle {state}: {client.megabytes():.0f} MB")
