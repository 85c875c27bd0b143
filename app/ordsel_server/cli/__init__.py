"""The `ordsel` command. Commands import what they need when they run, so that it starts quickly."""

import os
import sys
from functools import partial
from typing import Annotated

import typer
from pydantic import ValidationError

from ordsel.core.errors import Problem
from ordsel_server import __version__
from ordsel_server.cli import (
    coefficients,
    data,
    evaluate,
    fit,
    keys,
    listings,
    predict,
    prevalence,
    serve,
    terminal,
    transfer,
    upload,
)
from ordsel_server.cli.failures import FAILED, INTERRUPTED, USAGE, Failure

cli = typer.Typer(
    help="A REST service for ordinal classification and dynamic classifier selection.",
    add_completion=False,
    # Its tracebacks could show a key among the local variables.
    pretty_exceptions_enable=False,
)
cli.command()(serve.serve)
cli.add_typer(keys.cli, name="keys")
cli.command()(data.backup)
cli.command()(data.restore)
_client_command = partial(cli.command, rich_help_panel="Against a running service")
_client_command("upload")(upload.upload)
_client_command("fit")(fit.fit)
_client_command("predict")(predict.predict)
_client_command("prevalence")(prevalence.prevalence)
_client_command("evaluate")(evaluate.evaluate)
_client_command("models")(listings.models)
_client_command("coefficients")(coefficients.coefficients)
_client_command("jobs")(listings.jobs)
_client_command("export")(transfer.export_model)
_client_command("import")(transfer.import_model)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ordsel {__version__}")
        raise typer.Exit


@cli.callback()
def _before_any_command(
    url: Annotated[str | None, typer.Option(help="The service, for client commands.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    if url:
        os.environ["ORDSEL_URL"] = url


def main() -> None:
    try:
        # Not standalone, or Typer would draw a box round a usage error.
        sys.exit(cli(sys.argv[1:] or ["--help"], standalone_mode=False))
    except Exception as error:
        failure = _as_failure(error)
        if str(failure):
            terminal.note(f"Error: {failure}")
        sys.exit(failure.code)


def _as_failure(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, typer.Abort):
        return Failure("Interrupted.", INTERRUPTED)
    if isinstance(error, typer.TyperException):
        return Failure(error.format_message(), USAGE)
    if isinstance(error, Problem | OSError):
        return Failure(str(error), FAILED)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return Failure(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")
    from ordsel_server.storage.outages import as_problem

    if problem := as_problem(error):
        return Failure(str(problem))
    raise error
