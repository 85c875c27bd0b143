"""Callers that stall at each stage of a request, rest between two, or offer another protocol."""

import json
import socket
import sys
import time
from contextlib import suppress
from http.client import HTTPResponse

import psutil
import pytest
from uvicorn.protocols.http import httptools_impl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ordsel_server import demo
from ordsel_server.cli.serve import serve as serve_command
from ordsel_server.errors import Unavailable
from ordsel_server.settings import Settings
from tests.app.harness import PATIENCE, ok, until

HEAD = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


def connect(api):
    return socket.create_connection(("127.0.0.1", api.port), PATIENCE)


def until_closed(connection):
    received = b""
    with suppress(ConnectionError):
        while part := connection.recv(1 << 16):
            received += part
    return received


@pytest.mark.parametrize("sent", [b"", HEAD, HEAD + b"\r\n" + HEAD])
def test_a_head_that_never_ends_loses_its_connection(serve, sent):
    with connect(serve(idle_seconds=0.5)) as connection:
        connection.sendall(sent)
        assert until_closed(connection).count(b"200 OK") == sent.count(b"\r\n\r\n")


def test_a_refused_upload_that_is_abandoned_loses_its_connection(serve):
    with serve(idle_seconds=0.5).unfinished("PUT", "/v1/datasets/a", 10**12) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
        connection.sendall(b"a,b")
        assert b"over the limit" in until_closed(connection)


def test_a_head_has_a_size_limit(api):
    ok(api.get("/healthz", headers={"Cookie": "a" * 60_000}))
    with connect(api) as connection:
        connection.sendall(HEAD + b"Cookie: " + b"a" * (1 << 20))
        reply = until_closed(connection)
    assert reply.startswith(b"HTTP/1.1 431")
    assert b"headers are over the limit" in reply
    with connect(api) as connection:
        connection.sendall(b"GET /%s HTTP/1.1\r\n\r\n" % (b"a" * 70_000))
        reply = until_closed(connection)
    assert b'"status":400,"code":"bad_request","detail":"The request is not valid' in reply


@pytest.mark.slow
def test_a_long_wait_is_served_but_a_download_that_is_not_read_is_dropped(demo_folder, serve):
    api = serve(idle_seconds=0.5)
    ok(api.upload("large", demo.loans(200_000)), 201)
    request = {"dataset": "large", "outputs": ["probabilities", "cumulative", "scores"]}
    job = ok(api.post(f"/v1/models/{demo.ORDINAL}/batch?wait={PATIENCE}", json=request), 201)
    with api.unfinished("GET", job["result"]["download"], 0) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        until(lambda: not api.services.middleware.requests.used)
        key = job["result"]["file"]["key"]
        assert not [file for file in psutil.Process().open_files() if key in file.path]
        assert not until_closed(connection).endswith(b"0\r\n\r\n")


def rename_cycle(monkeypatch):
    code = HttpToolsProtocol.__init__.__code__
    names = tuple("exchange" if name == "cycle" else name for name in code.co_names)
    monkeypatch.setattr(HttpToolsProtocol.__init__, "__code__", code.replace(co_names=names))


RENAMES = {
    "cycle": rename_cycle,
    "_should_upgrade": lambda patch: patch.delattr(HttpToolsProtocol, "_should_upgrade"),
    "response_complete": lambda patch: patch.delattr(httptools_impl, "RequestResponseCycle"),
}


@pytest.mark.parametrize("gone", RENAMES)
def test_a_uvicorn_that_has_renamed_something_is_refused_at_the_start(gone, monkeypatch, tmp_path):
    monkeypatch.setattr("uvicorn.run", lambda *_, **__: pytest.fail("it started"))
    monkeypatch.delitem(sys.modules, "ordsel_server.api.connection")
    RENAMES[gone](monkeypatch)
    with pytest.raises(Unavailable, match=f"uvicorn .* has no `{gone}`"):
        serve_command(data_dir=tmp_path / "data")
    assert not list(tmp_path.iterdir())


OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


def exchange(connection, *packets):
    for packet in packets:
        connection.sendall(packet)
        time.sleep(0.02)  # so that each arrives by itself
    reply = HTTPResponse(connection)
    reply.begin()
    return reply.status, json.loads(reply.read())


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("offer", [OFFER, b"Upgrade: websocket\r\nConnection: upgrade\r\n"])
def test_an_offer_to_upgrade_is_ignored(api, offer, chunked):
    body = json.dumps({"rows": demo.ROWS}).encode()
    head = b"POST /v1/models/demo-ordinal/predict HTTP/1.1\r\nHost: localhost\r\n" + offer
    if chunked:
        head += b"Transfer-Encoding: chunked\r\n\r\n"
        body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    else:
        head += b"Content-Length: %d\r\n\r\n" % len(body)
    request, answer = head + body, (200, ok(api.predict()))
    with connect(api) as connection:
        for cut in (0, 20, len(head) - 1, len(head), len(head) + 9):
            assert exchange(connection, request[:cut], request[cut:]) == answer
        assert exchange(connection, HEAD + offer + b"\r\n")[0] == 200
        closing = request.replace(b"Connection: ", b"Connection: close, ")
        connection.sendall(2 * request + closing)
        assert until_closed(connection).count(b"200 OK") == 3


def test_a_tunnel_is_refused(api):
    with connect(api) as connection:
        connection.sendall(b"CONNECT /healthz HTTP/1.1\r\nHost: localhost\r\n" + OFFER + b"\r\n")
        assert until_closed(connection).startswith(b"HTTP/1.1 400")


def test_a_connection_is_kept_between_requests_for_as_long_as_is_set(serve):
    assert Settings().keep_alive_seconds > 60
    api = serve(idle_seconds=0.1, keep_alive_seconds=2)
    with connect(api) as plain, connect(api) as refused:
        assert exchange(plain, HEAD + b"\r\n")[0] == 200
        head = b"PUT /absent HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\n"
        assert exchange(refused, head, b"a")[0] == 404
        time.sleep(0.5)
        for connection in (plain, refused):
            assert exchange(connection, HEAD + b"\r\n")[0] == 200
        # A stray line end stops uvicorn's own timer.
        refused.sendall(b"\r\n")
        assert until_closed(plain) == until_closed(refused) == b""
