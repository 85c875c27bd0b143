"""Request bodies, read within limits on size and pace."""

import asyncio
import time
import zlib
from collections.abc import AsyncIterable, AsyncIterator
from pathlib import Path
from typing import Self

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from ordsel.core.errors import Invalid, TooLarge
from ordsel_server.errors import TooSlow
from ordsel_server.jobs.quota import Quota
from ordsel_server.settings import Settings

# In a request's state once its last byte is here. Reading it then needs no timer, which is slow.
ARRIVED = "arrived"
INFLATE_BYTES = 1 << 18
# Some Java clients put the character set in `Content-Encoding`.
_PLAIN = (b"", b"identity", b"utf-8")


class Bodies:
    """Opens request bodies. `scratch` is a folder for those that must be read from a file."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings = settings
        self.limits = settings.table_limits
        self.scratch = scratch
        self.buffers = Quota(settings.max_buffered_bytes, "bytes of requests in memory")

    def open(self, request: Request, limit: str) -> Body:
        """`limit` names a setting."""
        return Body(request, self._settings, limit)


class Body:
    """An async iterator over the chunks of a body, as they were sent."""

    def __init__(self, request: Request, settings: Settings, limit: str) -> None:
        self._receive = request.receive
        self._settings = settings
        self._limit = limit
        self._more = True
        self._size = 0
        self._waited = 0.0
        self._state = request.scope["state"]
        headers = self._state["headers"]
        self.content_type: bytes = headers.get(b"content-type", b"")
        self._encoding: bytes = headers.get(b"content-encoding", b"").lower()
        self.is_form = self.content_type[:19].lower() == b"multipart/form-data"
        self._check(int(headers.get(b"content-length", 0)))

    def content(self) -> AsyncIterator[bytes]:
        """The inflated body or, in a multipart form, its field `file`."""
        return _file_field(self) if self.is_form else self.inflated()

    def inflated(self) -> AsyncIterator[bytes]:
        """The body after its `Content-Encoding`. The limit holds for what it expands to."""
        if self._encoding in _PLAIN:
            return self
        if self._encoding not in (b"gzip", b"x-gzip", b"deflate"):
            raise Invalid("The Content-Encoding must be gzip or deflate, if there is one.")
        return self._inflate()

    async def _inflate(self) -> AsyncIterator[bytes]:
        stream, size = zlib.decompressobj(32 + zlib.MAX_WBITS), 0  # 32 takes either header
        broken = Invalid("The body is not one whole gzip or deflate stream, as it was declared.")
        try:
            async for chunk in self:
                while piece := stream.decompress(chunk, INFLATE_BYTES):
                    self._check(size := size + len(piece))
                    yield piece
                    chunk = stream.unconsumed_tail
                    await asyncio.sleep(0)
                if stream.unused_data:
                    raise broken
        except zlib.error:
            raise broken from None
        if not stream.eof:
            raise broken

    def __aiter__(self) -> Body:
        return self

    async def __anext__(self) -> bytes:
        if not self._more:
            raise StopAsyncIteration
        message = await (self._receive() if ARRIVED in self._state else self._receive_in_time())
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunk: bytes = message.get("body", b"")
        self._more = message.get("more_body", False)
        self._size += len(chunk)
        self._check(self._size)
        return chunk

    async def _receive_in_time(self) -> Message:
        idle, pace = self._settings.idle_seconds, self._settings.min_bytes_per_second
        started = time.monotonic()
        try:
            # Each byte earns time, so a trickle cannot go on for ever.
            async with asyncio.timeout(idle + min(0, self._size / pace - self._waited)):
                message = await self._receive()
        except TimeoutError:
            raise TooSlow(
                f"The body stalled for {idle:g} s or came at under {pace:,} bytes a second. "
                "Nothing was kept; send it again."
            ) from None
        self._waited += time.monotonic() - started
        return message

    def _check(self, size: int) -> None:
        if size > (limit := getattr(self._settings, self._limit)):
            raise TooLarge(
                f"The body is over the limit of {limit:,} bytes. "
                f"Send less at once, or raise ORDSEL_{self._limit.upper()}."
            )


class Buffer:
    """A body in memory. It counts against the quota until the `with` block ends."""

    def __init__(self, quota: Quota) -> None:
        self._quota = quota
        self.size = 0

    async def fill(self, content: AsyncIterable[bytes]) -> list[bytes]:
        chunks = []
        async for chunk in content:
            self._quota.take(len(chunk))
            self.size += len(chunk)
            if chunk:
                chunks.append(chunk)
        return chunks

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._quota.used -= self.size


async def _file_field(body: Body) -> AsyncIterator[bytes]:
    form = _Form()
    try:
        parser = MultipartParser(parse_options_header(body.content_type)[1][b"boundary"])
        parser.callbacks = {
            "on_header_value": form.on_header_value,
            "on_header_end": form.on_header_end,
            "on_part_data": form.on_part_data,
            "on_part_end": form.on_part_end,
        }
        async for chunk in body.inflated():
            parser.write(chunk)
            yield b"".join(form.pieces)
            form.pieces.clear()
    except (KeyError, FormParserError) as error:
        raise Invalid("The multipart form is broken. Send the file as the field `file`.") from error
    if form.files != 1:
        fault = f"The form must hold one whole field `file`, but it has {form.files}."
        raise Invalid(f"{fault} Choose a file.", code="file_needed")


class _Form:
    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.files = 0
        self._header = b""
        self._in_file = False

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def on_header_end(self) -> None:
        kind, options = parse_options_header(self._header)
        self._header = b""
        if kind == b"form-data":
            self._in_file = options.get(b"name") == b"file"
            if not self._in_file:
                # Ignoring it could ignore a `delimiter`, and misread the file.
                name = options.get(b"name", b"").decode(errors="replace")[:100]
                raise Invalid(
                    f"The form has the field {name!r}. Send the file as the field `file`, "
                    "and options in the query string."
                )

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self.pieces.append(data[start:end])

    def on_part_end(self) -> None:
        self.files += self._in_file
        self._in_file = False
