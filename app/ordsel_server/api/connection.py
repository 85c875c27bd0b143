"""Limits on a connection with no request in hand, where the application cannot see it.

By itself, uvicorn waits for ever for a request's head, and keeps all of it in memory. It also
loses the body of a request that offers HTTP/2, as Java's client and `curl --http2` do.
"""

import asyncio
from collections.abc import Iterable
from http import HTTPStatus
from importlib.metadata import version

import httptools
from uvicorn.protocols.http import httptools_impl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ordsel_server.api import problems
from ordsel_server.api.bodies import ARRIVED
from ordsel_server.api.parts import part
from ordsel_server.errors import ProblemDetails, Unavailable
from ordsel_server.settings import Settings

MAX_HEAD_BYTES = 1 << 20
WATCH_SECONDS = 1
_BORROWED = {"app_state", "cycle", "headers", "loop", "parser", "scope", "transport"}
_BORROWED |= {"flow", "pipeline", "server_state"}
_BORROWED |= {"response_complete", "on_message_complete", "on_response_complete"}
_BORROWED |= {"_should_upgrade"}


def _check_uvicorn() -> None:
    """Refuse to start if a name that `Connection` relies on has gone: they are not public."""
    cycle = getattr(httptools_impl, "RequestResponseCycle", None)
    found = set(dir(HttpToolsProtocol))
    for kind in filter(None, (HttpToolsProtocol, cycle)):
        found.update(vars(kind)["__init__"].__code__.co_names)  # the attributes that it sets
    if missing := sorted(_BORROWED - found):
        raise Unavailable(
            f"uvicorn {version('uvicorn')} has no `{missing[0]}`, which Ordsel's limits on "
            "connections need. Install Ordsel again, to get a release of uvicorn that it supports."
        )


# On import, since `uvicorn --http` may name this class too.
_check_uvicorn()


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        settings = part(self.app_state, Settings)
        self._idle_seconds = settings.idle_seconds
        self._keep_alive_seconds = settings.keep_alive_seconds
        self._period = min(WATCH_SECONDS, self._idle_seconds / 2, self._keep_alive_seconds / 2)
        self._head_bytes = 0
        self._watch(None, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        try:
            unread = data
            while unread:
                unread = self._parse(unread)
        except httptools.HttpParserError:
            detail = "The request is not valid HTTP with one Host, or its URL is over 64 KiB."
            self._refuse(ProblemDetails.of_status(400, detail, "Bad request"))
            return
        # The method is entered once the head is whole.
        if self.scope is None or "method" in self.scope:
            self._head_bytes = 0
            return
        self._head_bytes += len(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            detail = f"The request's headers are over the limit of {MAX_HEAD_BYTES:,} bytes."
            self._refuse(ProblemDetails.of_status(431, detail, "Over a limit"))

    def on_message_complete(self) -> None:
        self.scope["state"][ARRIVED] = True
        super().on_message_complete()

    def on_response_complete(self) -> None:
        """As uvicorn's, but the timer for the pause that follows is left to `_watch`."""
        if self.pipeline:
            return super().on_response_complete()
        self.server_state.total_requests += 1
        return self.flow.resume_reading()

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting a request that offers an upgrade. `_parse` repeats it."""
        return True

    def _parse(self, data: bytes | memoryview) -> bytes:
        """What is left to parse, which is nothing unless a request offers another protocol.

        The parser skips the body of such a request. A server may ignore the offer (RFC 9110,
        7.8), so a new parser is given the request without it.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            method, release = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise httptools.HttpParserError from None
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
            headers = _lines(pair for pair in self.headers if pair[0] != b"upgrade")
            head = b"%s %s HTTP/%s\r\n%s" % (method, self.url, release, headers)
            return head + data[offer.args[0] :]
        return b""

    def _watch(self, before: object, since: float) -> None:
        """One timer for the connection, since one for each request would slow predictions."""
        unsent = self.transport.get_write_buffer_size()
        resting = self.scope is not None and ARRIVED in self.scope["state"] and not unsent
        # The application has limits of its own.
        busy = self.cycle and not (self.cycle.response_complete or self.transport.is_closing())
        state, now = None if busy else (self.cycle, unsent, resting), self.loop.time()
        if busy or state != before:
            since = now
        elif now - since >= (self._keep_alive_seconds if resting else self._idle_seconds):
            self.transport.abort()
        self._timer = self.loop.call_later(self._period, self._watch, state, since)

    def _refuse(self, details: ProblemDetails) -> None:
        reply = problems.reply(details, Connection="close")
        status = f"HTTP/1.1 {details.status} {HTTPStatus(details.status).phrase}\r\n"
        self.transport.write(status.encode() + _lines(reply.raw_headers) + reply.body)
        self.transport.close()


def _lines(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join(b"%s: %s\r\n" % pair for pair in headers) + b"\r\n"
