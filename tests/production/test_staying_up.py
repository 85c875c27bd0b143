"""Memory, readiness and answers under real work, where other tests use stand-ins."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from benchmarks.data import as_csv, graded
from ordsel_server import demo
from ordsel_server.registry.versions import Version
from tests.app.harness import ok, refused, until, workers_of

pytestmark = pytest.mark.slow

# Quick to fit, and large: it keeps the training rows.
NEIGHBOURS = {"kind": "frank_hall", "learner": "knn"}


def test_the_system_gets_back_the_memory_of_replaced_and_deleted_models(launch):
    api = launch()
    server = psutil.Process(api.process.pid)
    X, y = graded(10_000, 100, 6)
    ok(api.upload("wide", as_csv(X, y)), 201)

    def fit(method):
        ok(api.fit("model", dataset="wide", target="y", method=method, promote=True), 201)
        ok(api.predict("model", X[:1].tolist()))
        return server.memory_info().rss

    empty = fit("proportional_odds")
    for remove in (lambda: fit("proportional_odds"), lambda: api.delete("/v1/models/model")):
        full = fit(NEIGHBOURS)
        assert full > empty + 50e6
        remove()
        # Against the peak, since the allocator keeps a varying 10 MB or so from the fits.
        until(lambda full=full: server.memory_info().rss < full - 40e6)


def test_small_requests_are_answered_during_a_long_fit_and_a_long_prediction(demo_folder, launch):
    api = launch()
    forest = {"kind": "frank_hall", "learner": {"kind": "random_forest", "n_estimators": 2000}}
    job = ok(api.fit("slow", wait=0, method=forest), 202)["id"]
    api.job(job, "running")
    answered = 0
    with ThreadPoolExecutor() as threads:
        large = threads.submit(api.predict, demo.SELECTION, demo.ROWS * 50_000)
        until(lambda: len(workers_of(api)) == 2)
        while answered < 20 and not large.done():
            ok(api.get("/healthz"))
            ok(api.predict(demo.SELECTION))
            answered += 1
        assert (answered, ok(api.delete(f"/v1/jobs/{job}"))["status"]) == (20, "cancelled")
    assert len(ok(large.result())["labels"]) == 100_000


def test_a_server_is_not_ready_until_its_last_model_is_loaded(demo_folder, serve, monkeypatch):
    read, begun, release = Version.read, [], threading.Event()

    def read_the_second_slowly(*arguments):
        begun.append(arguments)
        if len(begun) == 2:
            release.wait()
        return read(*arguments)

    monkeypatch.setattr(Version, "read", read_the_second_slowly)
    try:
        api = serve(ready=False)
        until(lambda: len(begun) == 2)
        ok(api.get("/healthz"))
        refused(api.get("/readyz"), 503, "loading")
    finally:
        release.set()
    until(lambda: api.answers("/readyz"))
