"""Kill the server or its workers in the middle of changes, and check that nothing is lost.

In each round one caller begins a change of a random kind, and SIGKILL falls at a random point
of the time that such changes take, while two more callers make changes of their own. The seed
fixes the kinds, victims and points; what the server has done by then is up to the scheduler.
"""

import argparse
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks import servers
from benchmarks.production.ledger import Caller

# How often each kind of change is made by the callers in the background.
MIX = {
    "upload": 6,
    "fit": 3,
    "promotion": 6,
    "delete version": 2,
    "delete dataset": 2,
    "delete model": 1,
}
TARGETS = [("server", kind) for kind in (*MIX, "fit", "large upload")]
TARGETS += [("worker", kind) for kind in ("fit", "fit", "fit", "large upload")]
# With several server processes, the others carry on while one is replaced.
SIBLING_TARGETS = [("server process", kind) for kind in (*MIX, "fit", "fit")]
SETTINGS = {"job_workers": 1, "warm_workers": False, "worker_priority": "normal"}


class Soak:
    def __init__(self, folder: Path, seed: int, workers: int, stack: ExitStack) -> None:
        self.counts: Counter[str] = Counter()
        self._folder, self._workers, self._stack = folder, workers, stack
        self._random = random.Random(seed)
        self._seconds: dict[str, list[float]] = defaultdict(list)
        known: dict = {}
        self._callers = [Caller(name, f"{seed}{name}", known) for name in "abc"]
        self._start()
        self._callers[0].learn()

    def round(self, victim: str, kind: str) -> None:
        lead, *others = self._callers
        _until(lambda: len(self._homes()) == self._workers, "a server process did not start")
        # A rehearsal starts the worker or helper that the change needs, and times the change.
        for _ in range(1 if self._seconds[kind] else 3):
            self._timed(kind, lead.prepare(kind))
        change, killed = lead.prepare(kind), threading.Event()
        with ThreadPoolExecutor() as threads:
            work = [threads.submit(self._keep_busy, caller, killed) for caller in others]
            time.sleep(self._random.uniform(0, 0.1))
            work.append(threads.submit(change))
            time.sleep(self._random.uniform(0, 1.5) * median(self._seconds[kind]))
            try:
                homes, (victims, orphans) = self._homes(), self._victims(victim)
            finally:
                killed.set()
            for process in victims:
                process.kill()
        for error in filter(None, (future.exception() for future in work)):
            if not _is_explained(error, victim):
                raise error
        self.counts[f"kills of the {victim}: {kind}"] += 1
        _until(lambda: all(map(_is_gone, orphans)), "a worker outlived its server")
        if victim == "server":
            self._start()
        self._audit()
        survivors = {"server": 0, "server process": self._workers - 1, "worker": self._workers}
        _until(lambda: len(self._homes() & homes) == survivors[victim], "a dead server left files")

    def jobs_run_again(self) -> int:
        total = self._get("/v1/jobs?limit=0")["total"]
        pages = (self._get(f"/v1/jobs?offset={start}") for start in range(0, total, 100))
        return sum(job["attempts"] > 1 for page in pages for job in page["items"])

    def _start(self) -> None:
        self._stack.close()
        started = servers.ordsel(self._folder, workers=self._workers, **SETTINGS)
        self._client = self._stack.enter_context(started)
        for caller in self._callers:
            caller.client = self._client

    def _homes(self) -> set[Path]:
        return set(self._folder.glob("data/run/server-*"))

    def _victims(self, victim: str) -> tuple[list[psutil.Process], list[psutil.Process]]:
        """The processes to kill, and those that must be gone afterwards."""
        root = self._client.process
        serving = [c for c in root.children() if "spawn_main" in str(c.as_dict(["cmdline"]))]
        if victim == "server":
            return [root, *serving], root.children(recursive=True)
        if victim == "server process":
            return [one := self._random.choice(serving)], one.children(recursive=True)
        forks = [child for server in serving or [root] for child in server.children()]
        workers = [worker for fork_server in forks for worker in fork_server.children()]
        return workers, workers

    def _timed(self, kind: str, change: Callable[[], None]) -> None:
        start = time.monotonic()
        change()
        self._seconds[kind].append(time.monotonic() - start)

    def _keep_busy(self, caller: Caller, killed: threading.Event) -> None:
        while not killed.is_set():
            caller.prepare(caller.random.choices(list(MIX), MIX.values())[0])()

    def _audit(self) -> None:
        # Before any caller retries, so that the server must take up its jobs unasked.
        _until(lambda: self._jobs() == self._jobs("succeeded"), "a job did not succeed")
        self.counts.update(filter(None, [caller.audit() for caller in self._callers]))
        states = [caller.acknowledged for caller in self._callers]
        datasets = sum(state.table is not None for state in states)
        versions = sum(len(state.versions) for state in states)
        assert self._get("/v1/datasets")["total"] == datasets
        assert self._get("/v1/models")["total"] == sum(bool(state.versions) for state in states)
        self.counts.update({"datasets checked": datasets, "versions checked": versions})
        data = self._folder / "data"
        _until(lambda: len([*data.glob("files/*")]) == datasets + versions, "a file was left")
        _until(lambda: not [*data.glob("run/server-*/tmp*")], "a scratch folder was left")

    def _jobs(self, status: str | None = None) -> int:
        return self._get("/v1/jobs?limit=0" + (f"&status={status}" if status else ""))["total"]

    def _get(self, path: str) -> dict:
        return self._client.get(path).raise_for_status().json()


def _is_explained(error: BaseException, victim: str) -> bool:
    """A dead server drops connections, and an upload whose helper dies is told to try again."""
    if victim != "worker":
        return isinstance(error, httpx.TransportError)
    return isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 503


def _is_gone(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def _until(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(0.15)


def soak(folder: Path, targets: list[tuple[str, str]], seed: int, workers: int = 1) -> Counter[str]:
    with ExitStack() as stack:
        run = Soak(folder, seed, workers, stack)
        for number, (victim, kind) in enumerate(targets, 1):
            run.round(victim, kind)
            print(f"{number}: killed the {victim} ({kind}); all is well", flush=True)
        return run.counts + Counter({"jobs that ran again": run.jobs_run_again()})


def main(kills: int = 200, seed: int = 0, workers: int = 1) -> None:
    targets = random.Random(seed).choices(TARGETS + SIBLING_TARGETS * (workers > 1), k=kills)
    with TemporaryDirectory() as scratch:
        counts = soak(Path(scratch), targets, seed, workers)
    for what, count in sorted(counts.items()):
        print(f"{count:6,} {what}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.production.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1, help="server processes")
    main(**vars(parser.parse_args()))
