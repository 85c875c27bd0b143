"""Everyday calls by HTTP, V2 and the command line, on a table with text. There is no peer."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import polars as pl

from benchmarks import servers
from benchmarks.data import public_file
from benchmarks.timing import duration, seconds

SIZES = 1, 10_000, 100_000


def main() -> None:
    table = pl.read_csv(public_file("adult")[0]).rename({"class": "y"})
    with TemporaryDirectory() as scratch, servers.ordsel(Path(scratch)) as client:

        def send(method: str, path: str, body: bytes, **headers: str) -> None:
            client.request(method, path, content=body, headers=headers).raise_for_status()

        def command(*words: object) -> None:
            start = sys.executable, "-m", "ordsel_server.cli", "--url", client.base_url
            subprocess.run([*map(str, (*start, *words))], check=True, capture_output=True)

        send("PUT", "/v1/datasets/train", table.head(5000).write_csv().encode())
        servers.fit(client, "adult", "train", "a_posteriori")
        predict, results = "/v1/models/adult/predict", {}
        for size in SIZES:
            rows = table[5000:].sample(size, with_replacement=True, seed=0)
            named, csv = rows.to_dicts(), rows.write_csv().encode()
            lists = {"rows": rows.rows(), "columns": rows.columns}
            as_csv = {"content-type": "text/csv", "accept": "text/csv"}
            calls = {
                "predict, lists": ("POST", predict, orjson.dumps(lists), {}),
                "predict, named": ("POST", predict, orjson.dumps({"rows": named}), {}),
                "predict, labels only": (
                    *("POST", predict),
                    *(orjson.dumps({"rows": named, "outputs": ["labels"]}), {}),
                ),
                "predict, CSV both ways": ("POST", predict, csv, as_csv),
                "V2, a tensor a column": ("POST", "/v2/models/adult/infer", as_tensors(rows), {}),
                "upload": ("PUT", "/v1/datasets/rows?replace=true", None, {}),
                "score": (
                    *("POST", "/v1/models/adult/score", b'{"dataset": "rows"}'),
                    {"content-type": "application/json"},
                ),
            }
            for name, (method, path, body, headers) in calls.items():
                # Each upload has other content, or the server would see that it has it already.
                bodies = (body or csv + b"\n" * extra for extra in range(10_000))
                times = [
                    seconds(lambda: send(method, path, next(bodies), **headers))  # noqa: B023
                    for _ in range(3)
                ]
                results.setdefault(name, []).append(sorted(times)[1])
            (file := Path(scratch, "rows.csv")).write_bytes(csv)
            run = partial(command, "predict", "adult", file)
            results.setdefault("ordsel predict", []).append(min(seconds(run) for _ in range(2)))
        print(f"{'rows':<24}" + "".join(f"{size:>12,}" for size in SIZES))
        for name, times in results.items():
            print(f"{name:<24}" + "".join(f"{duration(time):>12}" for time in times))
        print(f"ordsel --help: {duration(seconds(partial(command, '--help'), 1))}")


def as_tensors(rows: pl.DataFrame) -> bytes:
    inputs = [
        {"name": cells.name, "shape": [len(cells)], "data": cells.to_list()}
        | {"datatype": "BYTES" if cells.dtype == pl.String else "FP64"}
        for cells in rows
    ]
    return orjson.dumps({"inputs": inputs})
