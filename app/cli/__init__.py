"""The `ordsel` command. Commands import what they need when they run, so that it starts quickly."""

import sys

import typer
from pydantic import ValidationError

from app.cli import data, keys, serve
from app.errors import Problem

cli = typer.Typer(
    help="A REST service for ordinal classification and dynamic classifier selection.",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks could show a key among the local variables.
    pretty_exceptions_enable=False,
)
cli.command()(serve.serve)
cli.add_typer(keys.cli, name="keys")
cli.command()(data.backup)
cli.command()(data.restore)


def main() -> None:
    try:
        cli()
    except (Problem, OSError) as error:
        sys.exit(f"Error: {error}")
    except ValidationError as error:
        first = error.errors()[0]
        sys.exit(f"Error: {'.'.join(map(str, first['loc']))}: {first['msg']}.")
