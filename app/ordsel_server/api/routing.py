"""What route modules build on."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from ordsel.tables import TableLimits, parse_json
from ordsel_server import demo
from ordsel_server.api import problems
from ordsel_server.api.bodies import Bodies
from ordsel_server.api.guard import Caller
from ordsel_server.api.keys import Scope
from ordsel_server.api.parts import part
from ordsel_server.errors import Forbidden
from ordsel_server.schemas import NAME_PATTERN, Paging, VersionNumber

# The middleware checks the key; this puts the Authorize button in Swagger UI.
_bearer = HTTPBearer(auto_error=False, description="Needed once the service has any key.")

FILE = {"type": "string", "format": "binary"}
FILE_BODIES = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": FILE}},
        # Or Swagger UI takes the empty form for an edit, and shows it in place of other examples.
        "example": {"file": ""},
    },
    "application/octet-stream": {"schema": FILE},
}


def resource(
    tag: str,
    scope: Scope = Scope.ADMIN,
    errors: dict[int | str, dict[str, Any]] = problems.RESPONSES,
) -> APIRouter:
    """A router whose routes need a key of the given scope, or a wider one."""
    return APIRouter(
        tags=[tag],
        route_class=_AdminRoute if scope is Scope.ADMIN else Route,
        dependencies=[Security(_bearer)],
        responses=errors,
    )


def name_in_path(example: str) -> Any:
    return Path(pattern=NAME_PATTERN, openapi_examples={example: {"value": example}})


def examples(**values: object) -> Any:
    return {name: {"value": value} for name, value in values.items()}


ModelName = Annotated[str, name_in_path(demo.ORDINAL)]
# Its example may be made and deleted without harm to the demo.
AnyName = Annotated[str, name_in_path("example")]
VersionInPath = Annotated[VersionNumber, Path(openapi_examples=examples(first=1))]
VersionInQuery = Annotated[VersionNumber | None, Query(description="By default the live one.")]
PageQuery = Annotated[Paging, Query()]


def documented_body(content: dict[str, Any]) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its body itself.

    Swagger UI silently sends nothing while a required file is not chosen, so the route says that.
    """
    takes_files = FILE_BODIES.keys() <= content.keys()
    return {"requestBody": {"required": not takes_files, "content": content}}


def inline_schema(model: type[BaseModel]) -> Any:
    """For a body that its route reads itself: OpenAPI would not find the schema's own `$defs`."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def expand(node: Any) -> Any:
        if isinstance(node, list):
            return [expand(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return expand(definitions[node["$ref"].rpartition("/")[2]])
        return {key: expand(item) for key, item in node.items()}

    return expand(schema)


class Route(APIRoute):
    """Reads a declared body as JSON under any `Content-Type`, since `curl -d` calls it a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            self.admit(request.state.caller)
            if self.body_field:
                bodies = part(request.scope["state"], Bodies)
                content = bodies.open(request, "max_request_bytes").inflated()
                chunks = [chunk async for chunk in content]
                request = _JsonRequest(request, b"".join(chunks), bodies.limits)
            return await handle(request)

        return handler

    def admit(self, caller: Caller) -> None:
        """Refuse a caller whose key has too narrow a scope."""


class _AdminRoute(Route):
    def admit(self, caller: Caller) -> None:
        if not caller.admin:
            raise Forbidden(
                f"This key has the `{caller.scope}` scope, and this call needs `admin`.",
                code="scope_needed",
            )


class _JsonRequest(Request):
    def __init__(self, request: Request, content: bytes, limits: TableLimits) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._content = content
        self._document = parse_json(content, limits)

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._document
