import os
import pkgutil
import sys
import time
from contextlib import closing

import psutil
import pytest
import sqlalchemy as sa

from ordsel_server import services
from ordsel_server.jobs import runner, store
from ordsel_server.jobs.kinds import NewJob
from ordsel_server.jobs.worker_pool import Worker
from ordsel_server.storage import schema
from tests.app.harness import is_gone, ok, refused, until
from tests.app.jobs.naps import Naps


@pytest.fixture
def napping(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(services, "warm_worker", os.getpid)

    def start(**settings):
        api = serve(**settings)
        api.services.runner.kinds["nap"] = Naps()
        api.nap = lambda **order: (
            api.services.jobs.submit(
                NewJob("nap", {"folder": str(tmp_path), **order}, inputs=[])
            ).id
        )
        return api

    return start


def processes(folder):
    until((folder / "pids").exists)
    found = [psutil.Process(int(pid)) for pid in (folder / "pids").read_text().split()]
    (folder / "pids").unlink()
    return found


def test_a_job_reports_progress_and_runs_at_low_priority(napping, tmp_path):
    api = napping(worker_priority="low")
    id = api.nap()
    until(lambda: api.job(id, "running")["progress"] == 0.5)
    assert ok(api.get("/v1/jobs?status=running"))["total"] == api.metric("ordsel_jobs") == 1
    (tmp_path / "wake").touch()
    assert api.job(id, "succeeded")["result"]["niceness"] == min(19, os.nice(0) + 10)
    assert ok(api.delete(f"/v1/jobs/{id}"))["status"] == "succeeded"
    refused(api.get("/v1/jobs/absent"), 404)


def test_cancelling_kills_the_whole_process_tree_from_any_server(napping, serve, tmp_path):
    api, other = napping(job_workers=1), serve()
    running, queued = api.nap(), api.nap()
    tree = processes(tmp_path)
    for id in (queued, running):
        assert ok(other.delete(f"/v1/jobs/{id}"))["status"] == "cancelled"
    until(lambda: all(map(is_gone, tree)))
    assert api.job(running, "cancelled")["attempts"] == 1
    assert api.job(queued, "cancelled")["attempts"] == 0


def test_a_killed_worker_is_replaced_and_the_job_finishes(napping, tmp_path):
    api = napping()
    id = api.nap()
    worker, child = processes(tmp_path)
    worker.kill()
    (tmp_path / "wake").touch()
    assert api.job(id, "succeeded")["attempts"] == 2
    until(lambda: is_gone(child))


def test_a_job_that_keeps_killing_its_worker_fails_with_the_reason(napping):
    api = napping(job_attempts=2)
    job = api.job(api.nap(die=True), "failed")
    assert job["attempts"] == 2
    assert "worker process died" in job["error"]["detail"]


def test_a_job_waits_out_an_outage_but_not_for_ever(napping, tmp_path, monkeypatch):
    api = napping(job_attempts=1)
    for name in ("outage", "wake"):
        (tmp_path / name).touch()
    id = api.nap()
    assert "store is away" in until(lambda: api.job(id, "running")["warnings"])[0]
    (tmp_path / "outage").unlink()
    assert api.job(id, "succeeded")["attempts"] > 1

    monkeypatch.setattr(runner, "LONGEST_PAUSE", 0)
    (tmp_path / "outage").touch()
    assert "in 4 attempts. The store is away" in api.job(api.nap(), "failed")["error"]["detail"]


@pytest.mark.parametrize(
    ("settings", "order", "cause"),
    [
        ({"job_seconds": 0.2}, {}, "time limit"),
        ({"job_memory_bytes": 300 << 20}, {"bytes": 400 << 20}, "memory limit"),
        ({"total_job_memory_bytes": 300 << 20}, {"bytes": 400 << 20}, "TOTAL_JOB_MEMORY_BYTES"),
    ],
)
def test_a_job_is_stopped_at_its_limits(napping, settings, order, cause):
    api = napping(**settings)
    job = api.job(api.nap(**order), "failed")
    assert job["attempts"] == 1
    assert cause in job["error"]["detail"]


def test_a_job_that_does_not_fit_beside_an_earlier_one_waits_for_it(napping, tmp_path):
    # Each job runs under a server process of its own.
    api, _ = (napping(total_job_memory_bytes=900 << 20, job_workers=1) for _ in range(2))
    first = api.nap(bytes=450 << 20)
    tree = processes(tmp_path)
    second = api.nap(bytes=450 << 20)
    (warning,) = until(lambda: api.job(second, "running")["warnings"])
    assert "Together with earlier jobs" in warning
    assert not any(map(is_gone, tree))
    (tmp_path / "wake").touch()
    assert [api.job(id, "succeeded")["attempts"] for id in (first, second)] == [1, 1]


def test_a_fault_in_a_job_is_logged_without_its_message(napping, capfd, monkeypatch):
    monkeypatch.setattr("tests.app.harness.forks", None)  # its workers log elsewhere
    api = napping()
    assert "secret value" not in str(api.job(api.nap(bug=True), "failed"))
    log = capfd.readouterr().err
    assert '"error":"KeyError"' in log
    assert "'a secret value'" not in log


def test_a_stopping_server_hands_its_job_to_the_next(napping, tmp_path):
    first = napping()
    id = first.nap()
    tree = processes(tmp_path)
    first.stop()
    until(lambda: all(map(is_gone, tree)))
    (tmp_path / "wake").touch()
    assert napping().job(id, "succeeded")["attempts"] == 1


def test_a_job_on_another_host_is_taken_over_when_its_lease_lapses(napping, tmp_path):
    api = napping()
    catalogue = api.services.storage.catalogue
    with catalogue.write() as db:
        db.execute(sa.insert(schema.servers).values(id="far", expires=time.time() + 600))
        id = store.add(db, NewJob("nap", {"folder": str(tmp_path)}, inputs=[])).id
        stale = store.claim(db, id, "far")
    api.services.recover()
    assert api.job(id, "running")["attempts"] == 1
    with catalogue.write() as db:
        db.execute(sa.update(schema.servers).values(expires=0))
    processes(tmp_path)
    with catalogue.read() as db:
        assert not store.is_current(db, stale)
    (tmp_path / "wake").touch()
    assert api.job(id, "succeeded")["attempts"] == 2


def test_the_queue_is_bounded_and_a_running_job_holds_up_no_request(demo_folder, napping):
    api = napping(job_workers=1, max_queued_jobs=1)
    api.job(api.nap(), "running")
    key = {"Idempotency-Key": "first"}
    queued = ok(api.fit("queued", wait=0.01, headers=key), 202)
    response = api.fit("refused")
    refused(response, 503, "queue")
    assert response.headers["Retry-After"]
    ok(api.get("/healthz"))
    ok(api.predict())
    ok(api.delete(f"/v1/jobs/{queued['id']}"))
    refused(api.fit("queued", headers=key), 409, "cancelled")


def test_old_jobs_are_forgotten(demo_folder, serve):
    api = serve(job_history_days=1e-9)
    until(lambda: ok(api.get("/v1/jobs"))["total"] == 0)
    ok(api.predict())


def test_a_worker_imports_the_servers_packages_and_not_the_folders(tmp_path, monkeypatch):
    for package in ("ordsel", "ordsel_server"):
        (tmp_path / f"{package}.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    with closing(Worker(os.getpid, "normal")) as worker:
        for package in ("ordsel", "ordsel_server"):
            theirs = worker.call(pkgutil.resolve_name, f"{package}:__file__")
            assert theirs == sys.modules[package].__file__
