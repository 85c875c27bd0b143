"""Recognises callers from an in-memory copy of the keys, and holds each to its rate."""

import base64
import binascii
import hmac
import ipaddress
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import sqlalchemy as sa

from ordsel_server.api.keys import ID_LENGTH, Scope, digest_of
from ordsel_server.errors import Forbidden, SignIn, Throttled, Unauthorized
from ordsel_server.settings import Settings
from ordsel_server.storage.schema import keys

_PROXY_HEADERS = frozenset(
    b"forwarded via x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip".split()
)
_is_page = re.compile(r"/|/v1/models/[^/]+/(report|request)|/v1/jobs/[^/]+/report").fullmatch


def is_page(method: str, path: str) -> bool:
    """Only pages take HTTP Basic: a browser repeats it unasked, even for another site's form."""
    return method == "GET" and bool(_is_page(path))


@dataclass(slots=True)
class Caller:
    id: str
    scope: Scope
    rate: float
    digest: str = ""
    level: float = 0.0
    seen: float = 0.0

    @property
    def admin(self) -> bool:
        return self.scope is Scope.ADMIN

    @property
    def inspects(self) -> bool:
        """Whether it may read the outputs from which training rows can be worked out."""
        return self.scope is not Scope.PREDICT

    def count_request(self) -> None:
        """A leaky bucket that allows a burst of one second's requests."""
        now = time.monotonic()
        self.level = max(0.0, self.level - (now - self.seen) * self.rate)
        self.seen = now
        if self.level + 1 > max(1.0, self.rate):
            raise Throttled(f"This key may make {self.rate:g} requests a second. Slow down.")
        self.level += 1


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._rate = settings.rate_limit
        self._local = Caller("local", Scope.ADMIN, self._rate)
        self._configured: dict[str, Caller] = {}
        if settings.api_key:
            digest = digest_of(settings.api_key.get_secret_value().strip().encode())
            # Its id is not taken from the digest: a key that a person chose could be guessed.
            caller = Caller("environment", Scope.ADMIN, self._rate, digest)
            self._configured[digest[:ID_LENGTH]] = caller
        self._callers = self._configured
        self._needs_key = True

    def copy(self, db: sa.Connection) -> None:
        rows = db.execute(sa.select(keys)).all()
        stored = {
            row.id: self._callers.get(row.id)
            or Caller(row.id, Scope(row.scope), row.rate_limit or self._rate, row.digest)
            for row in rows
            if row.revoked_at is None
        }
        self._callers = stored | self._configured
        # Revoked keys count: revoking the last one must not open the service.
        self._needs_key = bool(rows or self._configured)

    def identify(self, peer: str, headers: Mapping[bytes, bytes], page: bool = False) -> Caller:
        if not self._needs_key:
            check_local(peer, headers)
            return self._local
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            if page:
                return self._sign_in(secret if scheme.lower() == b"basic" else b"", headers)
            raise Unauthorized("Send an API key in the header `Authorization: Bearer <key>`.")
        if (caller := self._find(secret)) is None:
            refusal = SignIn if page else Unauthorized
            raise refusal("The API key is unknown or revoked. Ask for a new one.")
        return caller

    def _find(self, secret: bytes) -> Caller | None:
        digest = digest_of(secret.strip())
        caller = self._callers.get(digest[:ID_LENGTH])
        return caller if caller and hmac.compare_digest(caller.digest, digest) else None

    def _sign_in(self, credentials: bytes, headers: Mapping[bytes, bytes]) -> Caller:
        """By HTTP Basic's `user:password` (RFC 7617). Either may be the key, and hold colons."""
        try:
            pair = base64.b64decode(credentials)
        except binascii.Error:
            pair = b""
        caller = self._find(pair.partition(b":")[2]) or self._find(pair.rpartition(b":")[0])
        remedy = "Sign in with an admin key as the password. The user name does not matter."
        if caller is None:
            raise SignIn(f"That key is unknown or revoked. {remedy}" if pair else remedy)
        # After a 403 a browser would keep sending this key, and never ask for another.
        if not caller.admin and b"text/html" in headers.get(b"accept", b""):
            raise SignIn(f"That key has only the `{caller.scope}` scope. {remedy}")
        return caller


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def check_local(peer: str, headers: Mapping[bytes, bytes]) -> None:
    """The rule for a service without keys: direct callers on this machine only."""
    host = headers.get(b"host", b"localhost")
    origin = headers.get(b"origin")
    if not _PROXY_HEADERS.isdisjoint(headers):
        cause = "came through a proxy"
    elif not is_loopback(peer):
        cause = "came from another machine"
    elif not is_loopback((host if host.endswith(b"]") else host.rsplit(b":", 1)[0]).decode("l1")):
        # Another site can point its own name at 127.0.0.1, but cannot change this header.
        cause = "names another host than localhost"
    elif (origin is not None and origin.partition(b"://")[2] != host) or headers.get(
        b"sec-fetch-site"
    ) in (b"cross-site", b"same-site"):
        cause = "came from another site's page"
    else:
        return
    raise Forbidden(
        f"This request {cause}, and without a key the service answers only direct local callers. "
        "Set ORDSEL_API_KEY or run `ordsel keys create`, and send the key as a bearer token.",
        code="local_only",
    )
