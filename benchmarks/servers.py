"""Servers on loopback that stop with the block that started them, and `wrk` against them."""

import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.environment import peer_python


class Server(httpx.Client):
    """A client of a server whose processes can be measured or killed."""

    process: psutil.Process

    def megabytes(self) -> float:
        """Resident in the server and all its descendants, with each shared page counted once.

        This is their PSS, as it would be if no other program had the same libraries loaded.
        """
        own = libraries = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(OSError, KeyError):  # it has ended
                text = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
                sizes = {name: int(size) for name, size in re.findall(r"(\w+): +(\d+) kB", text)}
                own += sizes["Pss_Anon"]
                libraries = max(libraries, sizes["Rss"] - sizes["Anonymous"])
        return (own + libraries) * 1024 / 1e6


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command: list[Any], port: int, ready: str, folder: Path) -> Iterator[Server]:
    with (
        (folder / "server.log").open("ab") as log,
        Server(base_url=f"http://127.0.0.1:{port}", timeout=900) as client,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as process,
    ):
        try:
            client.process = psutil.Process(process.pid)
            deadline = time.monotonic() + 300
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if client.get(ready).is_success:
                        break
                time.sleep(0.02)
            else:
                raise SystemExit((folder / "server.log").read_text())
            yield client
        finally:
            process.terminate()


def ordsel(folder: Path, **settings: Any) -> Any:
    port = free_port()
    settings |= {"host": "127.0.0.1", "port": port, "data_dir": folder / "data"}
    variables = [f"ORDSEL_{name.upper()}={value}" for name, value in settings.items()]
    command = ["env", *variables, sys.executable, "-m", "ordsel_server.cli", "serve"]
    return running(command, port, "/readyz", folder)


def mlserver(folder: Path, names: list[str]) -> Any:
    """MLServer at its fastest: in one process, with no metrics or debug log."""
    port = free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
    settings |= {"parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps(settings))
    for name in names:
        model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
        (folder / name / "model-settings.json").write_text(json.dumps(model))
    command = [peer_python("deslib").with_name("mlserver"), "start", folder]
    return running(command, port, f"/v2/models/{names[-1]}/ready", folder)


def fit(client: httpx.Client, name: str, dataset: str, method: Any, **fields: Any) -> dict:
    request = {"dataset": dataset, "target": "y", "method": method, "promote": True, **fields}
    reply = client.post(f"/v1/models/{name}/fit?wait=300", json=request)
    if reply.status_code != 201:
        raise SystemExit(reply.text)
    return reply.json()


def wrk(
    client: httpx.Client,
    path: str,
    body: Any,
    folder: Path,
    connections: int = 8,
    duration: int = 2,
) -> str:
    """wrk's report of posting one JSON body over and over."""
    (folder / "body.json").write_text(json.dumps(body))
    (folder / "post.lua").write_text(
        'wrk.method, wrk.body = "POST", io.open("body.json"):read("*a")\n'
        'wrk.headers["Content-Type"] = "application/json"\n'
    )
    options = ["-t1", f"-c{connections}", f"-d{duration}s", "--latency", "--timeout", "30s"]
    command = ["wrk", *options, "-s", "post.lua", str(client.base_url.join(path))]
    output = subprocess.check_output(command, cwd=folder, text=True)
    if "Non-2xx" in output:
        raise SystemExit(output)
    client.post(path, json=body).raise_for_status()  # waits for what wrk left in the queue
    return output


def seconds_per_request(*args: Any) -> float:
    return 1 / float(re.search(r"Requests/sec:\s+(\S+)", wrk(*args))[1])
