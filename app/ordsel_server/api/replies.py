"""Replies whose bodies are already encoded."""

import asyncio
from collections.abc import Generator, Sequence
from contextlib import closing

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

SLICE = 1 << 18


class EncodedResponse(Response):
    """Sends a long body in slices, so that the event loop never copies much at once."""

    def __init__(
        self, body: bytes, *headers: tuple[bytes, bytes], tail: Sequence[memoryview] = ()
    ) -> None:
        """`tail` follows the body, without being joined to it first."""
        self.status_code = 200
        self.body = body
        self._tail = tail
        self._size = sum(map(len, tail), len(body))
        self.raw_headers = [(b"content-length", b"%d" % self._size), *headers]
        self.background = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        parts = (self.body, *self._tail)
        if self._size <= SLICE:
            return await send({"type": "http.response.body", "body": b"".join(parts)})
        for part in parts:
            for start in range(0, len(part), SLICE):
                piece = {"type": "http.response.body", "body": bytes(part[start : start + SLICE])}
                await send(piece | {"more_body": True})
                await asyncio.sleep(0)
        return await send({"type": "http.response.body", "body": b"", "more_body": False})


class Download(StreamingResponse):
    """A file from a model's version. Its source is closed even if the caller has gone."""

    def __init__(self, parts: Generator[bytes], name: str, media_type: str, version: int) -> None:
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        super().__init__(parts, 200, headers | {"Ordsel-Version": str(version)}, media_type)
        self._parts = parts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self._parts):
            await super().__call__(scope, receive, send)
