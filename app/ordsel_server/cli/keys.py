from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ordsel_server.cli import terminal
from ordsel_server.cli.data import DEFAULT_DATA_DIR, DataDir
from ordsel_server.cli.terminal import AsJson

if TYPE_CHECKING:
    from ordsel_server.api.keys import Key, Keys

cli = typer.Typer(help="Manage API keys. A running service follows at once.", no_args_is_help=True)


@cli.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")] = "unnamed",
    scope: Annotated[
        Literal["predict", "inspect", "admin"],
        typer.Option(help="What it may do. inspect adds the outputs that give training rows away."),
    ] = "predict",
    rate_limit: Annotated[
        float | None, typer.Option(min=0.001, help="Requests a second, per server process.")
    ] = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Make a key and print it. From then on, every caller needs a key."""
    from ordsel_server.api.keys import Keys, Scope, new_secret
    from ordsel_server.settings import Settings
    from ordsel_server.storage.catalogue import Catalogue
    from ordsel_server.storage.folder import DataFolder

    secret, settings = new_secret(), Settings(data_dir=data_dir)
    with closing(Catalogue(DataFolder(data_dir), settings.database_url)) as catalogue:
        id = Keys(catalogue).add(secret, name, Scope(scope), rate_limit)
    place = "the database" if settings.database_url else data_dir.resolve()
    terminal.note(f"Made the {scope} key {id} in {place}. It cannot be shown again.")
    typer.echo(secret)


@cli.command("list")
def list_keys(data_dir: DataDir = DEFAULT_DATA_DIR, as_json: AsJson = False) -> None:
    """Show the keys, without their secrets."""
    with _keys(data_dir) as keys:
        found = keys.all()
    if as_json:
        return terminal.print_json([key.model_dump(mode="json") for key in found])
    header = "id", "name", "scope", "rate limit", "created", "status"
    return terminal.print_table(header, map(_row, found))


def _row(key: Key) -> tuple[object, ...]:
    rate = f"{key.rate_limit:g}/s" if key.rate_limit else "default"
    status = "revoked" if key.revoked_at else "active"
    return key.id, key.name, key.scope, rate, f"{key.created_at:%Y-%m-%d}", status


@cli.command()
def revoke(
    key: Annotated[str, typer.Argument(help="A key's id, or the name of one or more.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Stop a key from working."""
    with _keys(data_dir) as keys:
        keys.revoke(key)


@contextmanager
def _keys(data_dir: Path) -> Iterator[Keys]:
    from ordsel_server.api.keys import Keys
    from ordsel_server.settings import Settings
    from ordsel_server.storage.storage import existing_catalogue

    with closing(existing_catalogue(Settings(data_dir=data_dir))) as catalogue:
        yield Keys(catalogue)
