"""One-row latency while the server is busy with a fit or a very large request."""

import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import orjson

from benchmarks import servers
from benchmarks.data import as_csv, graded
from benchmarks.serving import serve_reference_model
from benchmarks.timing import duration

PATH = "/v1/models/trees/predict"


def latencies(client: httpx.Client, body: bytes, length: float = 5) -> np.ndarray:
    """Requests fall due every 2 ms and are timed from then, so a stall counts in full.

    httpx would use up a third of that by itself, and queue behind its own work.
    """
    start, times = time.perf_counter(), []
    with closing(HTTPConnection("127.0.0.1", client.base_url.port)) as connection:
        for due in start + np.arange(0, length, 0.002):
            time.sleep(max(due - time.perf_counter(), 0))
            connection.request("POST", PATH, body)
            reply = connection.getresponse()
            if reply.read() and reply.status != 200:
                raise SystemExit(f"A prediction gave {reply.status}")
            times.append(time.perf_counter() - due)
    return np.quantile(times, [0.5, 0.99])


def main() -> None:
    with TemporaryDirectory() as scratch, servers.ordsel(folder := Path(scratch)) as client:
        X, _ = serve_reference_model(client)
        one = orjson.dumps({"rows": X[-1:].tolist()})
        client.put("/v1/datasets/large", content=as_csv(*graded(100_000))).raise_for_status()
        results = {"idle": latencies(client, one)}

        request = {"dataset": "large", "target": "y", "method": "a_posteriori"}
        job = client.post("/v1/models/busy/fit?wait=0", json=request).json()
        results["during a fit"] = latencies(client, one)
        client.delete(f"/v1/jobs/{job['id']}").raise_for_status()

        rows = np.resize(X, (100_000, 20)).round(5).tolist()
        (folder / "large.json").write_bytes(orjson.dumps({"rows": rows}))
        urls = [f"{client.base_url}{PATH}"] * 50
        with subprocess.Popen(
            ["curl", "-sf", "--json", "@large.json", *urls], cwd=folder, stdout=subprocess.DEVNULL
        ) as caller:
            results["during 100,000-row requests"] = latencies(client, one)
            caller.terminate()

        for name, (median, p99) in results.items():
            ratio = p99 / results["idle"][1]
            print(f"{name:<28} median {duration(median)}, p99 {duration(p99)}: {ratio:.1f}x idle")
