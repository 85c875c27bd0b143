"""`ordsel serve` as a process: signals, crashes and several workers."""

import json
import os
import resource
import sys

import psutil
import pytest
import uvicorn

from ordsel_server import demo
from ordsel_server.cli.serve import serve as serve_command
from tests.app.harness import COMMAND, is_gone, ok, refused, stored_files, until, workers_of

FRESH = {"Connection": "close"}


@pytest.mark.slow
def test_sigkill_loses_nothing_and_sigterm_drains(demo_folder, launch):
    api = launch()
    answer = ok(api.predict(demo.SELECTION))
    ok(api.upload("kept", demo.loans(20)), 201)
    with api.unfinished("PUT", "/v1/datasets/half", 10**6, b"a,b\n1,2\n"):
        id = ok(api.fit("interrupted", wait=0), 202)["id"]
        workers = [*until(lambda: workers_of(api)), *psutil.Process(api.process.pid).children()]
        api.process.kill()
    until(lambda: all(map(is_gone, workers)))

    api = launch(drain_seconds=3)
    assert api.job(id, "succeeded")["attempts"] == 2
    assert ok(api.predict(demo.SELECTION)) == answer
    assert ok(api.predict("interrupted"))["labels"] == ["low", "high"]
    assert [item["name"] for item in ok(api.get("/v1/datasets"))["items"]] == [demo.DATASET, "kept"]
    until(lambda: len(stored_files(api.folder)) == 6)
    assert len(list(api.folder.glob("run/server-*"))) == 1

    body = json.dumps({"rows": demo.ROWS}).encode()
    request = ("POST", "/v1/models/interrupted/predict", len(body), body[:9])
    with api.unfinished(*request) as pending, api.unfinished(*request) as stalled:
        ok(api.get("/healthz"))
        api.process.terminate()
        until(lambda: not api.answers("/healthz"))
        pending.sendall(body[9:])
        assert pending.recv(100).startswith(b"HTTP/1.1 200")
        assert stalled.recv(100).startswith(b"HTTP/1.1 503")
    api.process.wait()
    assert not list(api.folder.glob("run/server-*"))
    assert not any("trace" in json.loads(line) for line in api.log.read_text().splitlines())


@pytest.mark.slow
def test_every_worker_sees_a_change_at_once(demo_folder, launch):
    api = launch(workers=2, log_level="info")
    until(lambda: api.log.read_text().count('"Ready"') == 2)
    answered_by, rounds = set(), 0
    while len(answered_by) < 2 or rounds < 30:
        rounds += 1
        assert rounds < 2000
        version = 1 + rounds % 2
        ok(api.put(f"/v1/models/{demo.ORDINAL}/live", json={"version": version}, headers=FRESH))
        response = api.predict(headers=FRESH)
        assert ok(response)["version"] == version
        answered_by.add(response.headers["X-Request-ID"].split("-")[0])
    assert api.metric("ordsel_predicted_rows_total") == 2 * rounds
    family = psutil.Process(api.process.pid).children(recursive=True)
    api.process.kill()
    until(lambda: all(map(is_gone, family)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a fork server")
@pytest.mark.slow
def test_jobs_outlive_the_death_of_a_forked_worker_and_of_the_fork_server(demo_folder, launch):
    api = launch(job_attempts=2, job_workers=1, worker_priority="low", log_level="warning")
    [fork_server] = psutil.Process(api.process.pid).children()
    assert not any(file.path.startswith(str(api.folder)) for file in fork_server.open_files())
    assert not fork_server.net_connections("tcp")
    forest = {"kind": "frank_hall", "learner": {"kind": "random_forest", "n_estimators": 2000}}
    id, killed = ok(api.fit("slow", wait=0, method=forest), 202)["id"], []
    for _ in range(2):
        [worker] = until(lambda: [one for one in workers_of(api) if one not in killed])
        until(lambda worker=worker: worker.nice() > fork_server.nice())
        killed.append(worker)
        worker.terminate()
    assert "Terminated" in api.job(id, "failed")["error"]["detail"]

    ok(api.fit("forked"), 201)
    [idle] = workers_of(api)
    fork_server.kill()
    until(lambda: is_gone(idle))
    ok(api.fit("spawned"), 201)
    assert "fork server has died" in api.log.read_text()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.slow
def test_writes_that_the_system_refuses_are_explained(demo_folder, launch):
    api = launch()
    for process in (api.process, *psutil.Process(api.process.pid).children()):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (900_000, 900_000))
    refused(api.upload("large", demo.loans(60_000)), 507, "disk is full")
    forest = {"kind": "frank_hall", "learner": {"kind": "extra_trees", "n_estimators": 300}}
    refused(api.fit("large", method=forest), 507, "disk is full")
    ok(api.predict())
    ok(api.fit("small"), 201)
    until(lambda: len(stored_files(api.folder)) == 5)


def test_an_open_address_gets_a_key(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    path = tmp_path / "api-key"
    serve_command(data_dir=tmp_path)
    assert not path.exists()
    serve_command(host="0.0.0.0", data_dir=tmp_path)
    said = capsys.readouterr().err
    assert str(path) in said
    assert path.read_text().strip() not in said


def test_plain_uvicorn_serves_too_and_keeps_strangers_out(demo_folder, launch):
    api = launch(command=[sys.executable, "-m", "uvicorn", "ordsel_server.main:app"])
    assert ok(api.predict())["labels"] == ["low", "high"]
    # This uvicorn takes the header's word for the caller's address.
    refused(api.predict(headers={"X-Forwarded-For": "127.0.0.1"}), 403, "proxy")
    refused(api.predict(headers={"Host": "example.com"}), 403, "another host")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_low_limit_on_open_files_is_raised_and_a_prefix_is_taken(launch):
    command = [*COMMAND, "serve", "--root-path", "/ordsel"]
    api = launch(command=["sh", "-c", 'ulimit -Sn 256 && exec "$@"', "-", *command])
    assert ok(api.get("/ordsel/openapi.json"))["servers"] == [{"url": "/ordsel"}]
    soft, hard = resource.prlimit(api.process.pid, resource.RLIMIT_NOFILE)
    assert soft == hard > 256
