"""Templates to replies. A page is one file: no script, and nothing loaded from anywhere."""

import base64
import hashlib
import json
import re
from functools import cache
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.runtime import Macro
from markupsafe import Markup
from starlette.types import Scope

from ordsel_server.api.pages import charts, specs, wording

# Without it, a name that is written from right to left would reorder its neighbours.
_BDI = Markup("<bdi>%s</bdi>")


def page(template: str, scope: Scope, refresh: str | None = None, **values: Any) -> HTMLResponse:
    """`refresh` is a `Refresh` header."""
    headers = {
        "Content-Security-Policy": f"{_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
    if refresh:
        # A header, not a tag, so that a saved page stays still.
        headers["Refresh"] = refresh
    root = scope.get("root_path", "")
    html = _templates().get_template(template).render(root=root, policy=_policy(), **values)
    return HTMLResponse(html, headers=headers)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ordsel_server.api.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"charts": charts, "specs": specs, "wording": wording}
    templates.filters |= {
        "number": wording.number,
        "count": wording.count,
        "percent": "{:.1%}".format,
        "label": lambda value: _BDI % wording.label(value),
        "isolated": _isolated,
        "moment": wording.moment,
        "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    macros = vars(templates.get_template("macros.html").module)
    templates.globals |= {name: one for name, one in macros.items() if isinstance(one, Macro)}
    return templates


def _isolated(text: str) -> Markup:
    """JSON, in which no string can reorder the others."""
    pieces = re.split(r'("(?:[^"\\]|\\.)*")', text)
    return Markup().join(piece if piece.isascii() else _BDI % piece for piece in pieces)


@cache
def _policy() -> str:
    style = _templates().get_template("style.css").render().encode()
    digest = base64.b64encode(hashlib.sha256(style).digest()).decode()
    return (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
