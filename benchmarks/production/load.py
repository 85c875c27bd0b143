"""Measure the capacity for a mixed load, then offer twice as much, whatever the server does.

Requests are prepared as bytes and written to bare sockets, since the generator shares the
machine. The mix is heavy on purpose: twice its capacity must be a rate that can be offered.
"""

import argparse
import asyncio
import itertools
import random
import re
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import orjson

from benchmarks import servers
from benchmarks.data import as_csv, graded

# Of every 100 requests.
MIX = {
    "one row": 60,
    "1,000 rows": 23,
    "10,000 rows": 1,
    "upload": 5,
    "fit": 3,
    "promotion": 4,
    "delete": 4,
}
SERVED = {"kind": "a_posteriori", "pool": [{"kind": "decision_tree", "count": 20}]}
FITTED = {"kind": "frank_hall_monotone", "learner": "logistic_regression"}
CALLERS = 32
PATIENCE = 300

Requests = Iterator[tuple[str, bytes]]


def message(verb: str, path: str, body: bytes | dict = b"") -> bytes:
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    head = f"{verb} /v1/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}"
    return f"{head}\r\n\r\n".encode() + content


def prepare(client: httpx.Client) -> Requests:
    """Endless requests. Names recur, so what is stored stays bounded and some deletes get 404."""
    X, y = graded(10_000)
    table = as_csv(X[:2000], y[:2000])
    client.put("/v1/datasets/base", content=table).raise_for_status()
    for seed in (0, 1):
        servers.fit(client, "served", "base", SERVED, seed=seed)
    fit = {"dataset": "base", "target": "y", "method": FITTED}
    names = ["a", "b", "c"]
    choices = {
        kind: [message("POST", "models/served/predict", {"rows": X[:rows].tolist()})]
        for kind, rows in (("one row", 1), ("1,000 rows", 1000), ("10,000 rows", 10_000))
    } | {
        "upload": [message("PUT", f"datasets/{name}?replace=true", table) for name in names],
        "fit": [message("POST", f"models/{name}/fit", fit) for name in names],
        "promotion": [message("PUT", "models/served/live", {"version": n}) for n in (1, 2)],
        "delete": [message("DELETE", f"{of}/{n}") for n in names for of in ("models", "datasets")],
    }
    chance = random.Random(0)
    kinds = (chance.choices(list(MIX), MIX.values())[0] for _ in itertools.count())
    return ((kind, chance.choice(choices[kind])) for kind in kinds)


class Generator:
    def __init__(self, port: int, requests: Requests) -> None:
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self.without_retry_after = 0
        self._port, self._requests = port, requests
        self._idle: list[tuple[float, asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def capacity(self, seconds: float) -> float:
        """Requests served a second, for callers that each wait for their reply."""
        self.outcomes.clear()
        start = time.monotonic()

        async def call() -> None:
            while time.monotonic() - start < seconds:
                await self._send()

        calling = asyncio.gather(*(call() for _ in range(CALLERS)))
        await asyncio.sleep(seconds)
        served = sum(
            n for status, n in self.totals().items() if status[0] == "2" or status == "404"
        )
        await calling
        return served / seconds

    async def offer(self, rate: float, seconds: float) -> float:
        """Start requests on a fixed schedule, and await them all. Returns the rate achieved."""
        self.outcomes.clear()
        start, count = time.monotonic(), int(rate * seconds)
        async with asyncio.TaskGroup() as group:
            for number in range(1, count + 1):
                if (early := start + number / rate - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                group.create_task(self._send())
            return count / (time.monotonic() - start)

    def totals(self) -> Counter[str]:
        return sum(self.outcomes.values(), Counter())

    def close_idle(self, seconds: float = 0) -> None:
        while self._idle and time.monotonic() - self._idle[0][0] >= seconds:
            self._idle.pop(0)[2].close()

    async def _send(self) -> None:
        kind, request = next(self._requests)
        try:
            async with asyncio.timeout(PATIENCE):
                head = await self._exchange(request)
            status = head.split()[1]
            self.without_retry_after += status in ("429", "503") and "\nretry-after:" not in head
        except (OSError, EOFError) as error:
            status = type(error).__name__
        self.outcomes[kind][status] += 1

    async def _exchange(self, request: bytes) -> str:
        self.close_idle(1)  # well before the server would
        if self._idle:
            _, reader, writer = self._idle.pop()
        else:
            reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        reusable = False
        try:
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            length = re.search(r"content-length: (\d+)", head)
            await reader.readexactly(int(length[1]) if length else 0)
            reusable = "connection: close" not in head
            return head
        finally:
            self._idle.append((time.monotonic(), reader, writer)) if reusable else writer.close()


async def watch(server: servers.Server, generator: Generator, period: int) -> None:
    for end in itertools.count(period, period):
        samples = []
        for _ in range(period):
            samples.append(server.megabytes())
            await asyncio.sleep(1)
        memory = f"median {median(samples):,.0f} MB, most {max(samples):,.0f} MB"
        print(f"to {end:4} s: {memory}; so far {spell(generator.totals())}", flush=True)


def spell(counts: Counter[str]) -> str:
    return ", ".join(f"{status}: {count:,}" for status, count in sorted(counts.items()))


async def overload(generator: Generator, server: servers.Server, seconds: float) -> None:
    trial = min(seconds / 4, 30)
    await generator.capacity(trial / 2)  # starts the workers and helpers
    capacity = await generator.capacity(trial)
    print(f"Capacity: {capacity:,.0f} requests a second ({spell(generator.totals())})", flush=True)
    watching = asyncio.create_task(watch(server, generator, max(min(int(seconds / 5), 60), 1)))
    offered = await generator.offer(2 * capacity, seconds)
    watching.cancel()
    generator.close_idle()
    print(f"Offered: {offered:,.0f} a second, {offered / capacity:.2f}x capacity")


def main(seconds: float = 600) -> None:
    # Each waiting request holds a socket.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    with TemporaryDirectory() as scratch, servers.ordsel(Path(scratch)) as server:
        generator = Generator(server.base_url.port, prepare(server))
        asyncio.run(overload(generator, server, seconds))
        failed = server.get("/v1/jobs?status=failed&limit=0").json()["total"]
        print(f"Afterwards: {server.megabytes():,.0f} MB; failed jobs: {failed}")
    for kind in MIX:
        print(f"{kind:<12} {spell(generator.outcomes[kind])}")
    print(f"429 or 503 without Retry-After: {generator.without_retry_after}")
    allowed = {"200", "201", "202", "204", "404", "429", "503"}
    if failed or generator.without_retry_after or generator.totals().keys() - allowed:
        raise SystemExit("Some requests were neither served nor properly refused.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.production.load", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    main(**vars(parser.parse_args()))
