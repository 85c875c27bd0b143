"""A browser is shown a problem as a page, with a way back."""

from collections.abc import Awaitable

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ordsel_server.api import problems
from ordsel_server.api.guard import is_page
from ordsel_server.api.pages.rendering import page
from ordsel_server.errors import ProblemDetails


def shown_as_pages(app: ASGIApp) -> ASGIApp:
    def call(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        browsing = scope.get("method") == "GET" and _wants_page(scope)
        return app(scope, receive, _converting(scope, receive, send) if browsing else send)

    return call


def _wants_page(scope: Scope) -> bool:
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    # Java's own client names text/html on every call, but only browsers name XHTML.
    wanted = "text/html" if is_page("GET", path) else "application/xhtml+xml"
    return wanted in Headers(scope=scope).get("accept", "")


def _converting(scope: Scope, receive: Receive, send: Send) -> Send:
    held: Headers | None = None

    async def convert(message: Message) -> None:
        nonlocal held
        headers = Headers(raw=message.get("headers", []))
        if headers.get("content-type") == problems.MEDIA_TYPE:
            held = headers
        elif held is None:
            await send(message)
        else:
            problem = ProblemDetails.model_validate_json(message["body"])
            response = page("problem.html", scope, problem=problem)
            response.status_code = problem.status
            for name, value in held.items():
                response.headers.setdefault(name, value)
            await response(scope, receive, send)

    return convert
