"""What the client commands share: their options, and the way to the service."""

import json
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordsel_server.cli.failures import USAGE, Failure

if TYPE_CHECKING:
    from ordsel_server.cli.client import Client

DEFAULT_URL = "http://127.0.0.1:8000"


def checked_name(name: str | None) -> str | None:
    """A name goes into a URL, where `..`, `/` or `?` would lead somewhere else."""
    if name is not None and not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise typer.BadParameter(
            f"{name!r} is no name. A name has letters, digits, dots, hyphens or underscores, "
            "and starts with a letter or digit."
        )
    return name


Url = Annotated[str, typer.Option(envvar="ORDSEL_URL", help="The service.")]
Model = Annotated[str, typer.Argument(callback=checked_name, help="The model's name.")]
NewName = Annotated[
    str | None, typer.Option("--name", callback=checked_name, help="By default the file's.")
]
Version = Annotated[int | None, typer.Option(min=1, help="By default the live one.")]
Promote = Annotated[
    bool | None,
    typer.Option(
        "--promote/--no-promote", help="By default, unless it breaks callers or is plainly worse."
    ),
]
Reading = Annotated[
    list[str] | None,
    typer.Option(
        "--read", metavar="OPTION=VALUE", help="How to read the file, such as decimal=, or sheet=2."
    ),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="FIELD=VALUE", help="Any other field of the request, such as seed=1."
    ),
]


def connect(url: str) -> AbstractContextManager[Client]:
    from ordsel_server.cli import client

    return client.connect(url)


def read_options(pairs: Sequence[str] | None) -> dict[str, Any]:
    options: dict[str, list[str]] = {}
    for name, value in map(_split, pairs or ()):
        options.setdefault(name, []).append(value)
    return options


def request(pairs: Sequence[str] | None, **fields: Any) -> dict[str, Any]:
    """The fields that were given, and those of `--set`."""
    present = {name: value for name, value in fields.items() if value is not None}
    return present | {name: text_or_json(value) for name, value in map(_split, pairs or ())}


def text_or_json(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError as error:
        if text.lstrip().startswith(("{", "[")):
            raise Failure(f"{text} is not valid JSON: {error}.", USAGE) from error
        return text


def split_names(values: Sequence[str] | None) -> list[Any] | None:
    """Each value is names between commas or, for names with commas in them, a JSON list."""
    found: list[Any] = []
    for value in values or ():
        found += text_or_json(value) if value.startswith('["') else map(str.strip, value.split(","))
    return found or None


def _split(pair: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise Failure(f"{pair!r} must have the form NAME=VALUE.", USAGE)
    return name.replace("-", "_"), value
