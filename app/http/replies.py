"""A reply whose body is already encoded."""

import asyncio

from fastapi import Response
from starlette.types import Receive, Scope, Send

from app.errors import TooSlow

SLICE = 1 << 18


class EncodedResponse(Response):
    """Sends a long body in slices, so that the event loop never copies much at once."""

    def __init__(self, body: bytes, *headers: tuple[bytes, bytes]) -> None:
        self.status_code = 200
        self.body = body
        self.raw_headers = [(b"content-length", b"%d" % len(body)), *headers]
        self.background = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        body, start = self.body, 0
        while len(body) - start > SLICE:
            part = {"type": "http.response.body", "body": body[start : start + SLICE]}
            try:
                async with asyncio.timeout(scope["state"]["services"].settings.idle_seconds):
                    await send(part | {"more_body": True})
            except TimeoutError:
                raise TooSlow("The caller stopped reading the reply.") from None
            await asyncio.sleep(0)
            start += SLICE
        await send({"type": "http.response.body", "body": body[start:]})
