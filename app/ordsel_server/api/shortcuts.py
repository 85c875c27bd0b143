"""A way round FastAPI's routing and dependencies, for the routes that predict.

They would about triple the processor time that one row takes.
A shortcut makes its route's checks, and leaves any request that would fail them to FastAPI.
"""

import re
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope

from ordsel_server.api.bodies import Bodies
from ordsel_server.api.parts import part
from ordsel_server.api.routing import Route
from ordsel_server.prediction.service import Predictions
from ordsel_server.schemas import NAME_PATTERN

Handler = Callable[[str, int | None, Request, Bodies, Predictions], Awaitable[Response]]

# Nine digits are always a `VersionNumber`.
_VERSION = "(?P<version>[1-9][0-9]{0,8})"
_NAME = f"(?P<name>{NAME_PATTERN[1:-1]})"


class Shortcut:
    """For the router's route of that name. With `in_query`, it takes `?version=`."""

    def __init__(
        self, router: APIRouter, name: str, handler: Handler, *, in_query: bool = False
    ) -> None:
        (self._route,) = (r for r in router.routes if isinstance(r, Route) and r.name == name)
        self._handler = handler
        self._match_path = re.compile(
            self._route.path.format(name=_NAME, version=_VERSION)
        ).fullmatch
        self._match_query = re.compile(f"(?:version={_VERSION})?" if in_query else "").fullmatch

    def __call__(self, path: str, scope: Scope, receive: Receive) -> Awaitable[Response] | None:
        named = self._match_path(path)
        if not (named and scope["method"] in (self._route.methods or ())):
            return None
        if not (query := self._match_query(scope["query_string"].decode("latin-1"))):
            return None
        state, scope["route"] = scope["state"], self._route
        self._route.admit(state["caller"])
        source = query if query.lastgroup else named
        number = int(source["version"]) if source.lastgroup == "version" else None
        bodies, predictions = part(state, Bodies), part(state, Predictions)
        return self._handler(named["name"], number, Request(scope, receive), bodies, predictions)
