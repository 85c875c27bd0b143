"""Real services on free loopback ports, and a client with shorthands."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import polars as pl
import psutil
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from ordsel_server import demo
from ordsel_server.api.connection import Connection
from ordsel_server.main import create_app
from ordsel_server.settings import Settings

LINEAR = {"kind": "frank_hall_monotone", "learner": {"kind": "logistic_regression"}}
# Tests share the machine with each other, and would starve a low-priority worker.
DEFAULTS = {"warm_workers": False, "worker_priority": "normal", "log_level": "error"}
COMMAND = [sys.executable, "-m", "ordsel_server.cli"]
# Enough for the first start, which compiles the kernels.
PATIENCE = 300
# The fork server that a test run's services share. Without one, each worker takes seconds to start.
forks = None


class Client(httpx.Client):
    def __init__(self, port, **options):
        url = f"http://127.0.0.1:{port}"
        super().__init__(base_url=url, timeout=PATIENCE, trust_env=False, verify=False, **options)
        self.port = port

    def upload(self, name, table, **query):
        content = table.write_csv() if isinstance(table, pl.DataFrame) else table
        return self.put(f"/v1/datasets/{name}", content=content, params=query)

    def fit(self, name, wait=PATIENCE, headers=None, **fields):
        """By default, a linear ordinal model on the demo's dataset."""
        defaults = {"method": LINEAR} if "dataset" in fields else demo.FITS["ordinal"]
        path = f"/v1/models/{name}/fit"
        return self.post(path, json=defaults | fields, params={"wait": wait}, headers=headers)

    def predict(self, name=demo.ORDINAL, rows=demo.ROWS, version=None, headers=None, **fields):
        query = {"version": version} if version else {}
        path = f"/v1/models/{name}/predict"
        return self.post(path, json={"rows": rows, **fields}, params=query, headers=headers)

    def job(self, id, *statuses):
        """The job, once it has one of the statuses."""

        def reached():
            job = ok(self.get(f"/v1/jobs/{id}"))
            assert job["status"] in (*statuses, "queued", "running"), job
            return job["status"] in statuses and job

        return until(reached)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def answers(self, path):
        with suppress(httpx.TransportError):
            return self.get(path).status_code == 200

    @contextmanager
    def unfinished(self, method, path, length, start=b""):
        """A connection on which a request's body has only begun."""
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            head = (
                f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
            )
            connection.sendall(head.encode() + start)
            yield connection


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, *words):
    problem = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert problem.keys() == {"title", "status", "code", "detail", "errors"}
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"]
    return problem


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def workers_of(api):
    """Those of a server that was launched as a process. On Linux its child is the fork server."""
    server = psutil.Process(api.process.pid)
    parents = server.children() if sys.platform == "linux" else [server]
    return [worker for parent in parents for worker in parent.children()]


def stored_files(folder):
    return {path.name for path in (folder / "files").iterdir()}


@contextmanager
def in_thread(data_dir, ready=True, **settings):
    app = create_app(Settings(data_dir=data_dir, **DEFAULTS | settings), forks)
    config = uvicorn.Config(app, log_config=None, access_log=False, http=Connection, ws="none")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)

        def stop():
            server.should_exit = True
            thread.join()

        thread.start()
        try:
            until(lambda: server.started or not thread.is_alive())
            with Client(port) as client:
                client.services, client.stop, client.folder = app.state.services, stop, data_dir
                if ready:
                    until(app.state.warming.done)
                    ok(client.get("/readyz"))
                yield client
        finally:
            stop()


@contextmanager
def in_process(data_dir, command=(*COMMAND, "serve"), **settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = DEFAULTS | {"port": port, "data_dir": data_dir} | settings
    env = os.environ | {f"ORDSEL_{name.upper()}": str(value) for name, value in settings.items()}
    env["UVICORN_PORT"] = str(port)
    log = data_dir.with_name(f"log-{port}")
    with log.open("w") as file:
        process = subprocess.Popen(command, env=env, stderr=file)
    try:
        with Client(port) as client:
            client.process, client.log, client.folder = process, log, data_dir
            until(lambda: process.poll() is not None or client.answers("/readyz"))
            assert process.poll() is None, log.read_text()
            yield client
    finally:
        process.terminate()
        process.wait()
