from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_DATA_DIR, DataDir


def backup(
    archive: Annotated[Path, typer.Argument(help="The tar file to write.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Save datasets, models, jobs and keys in one file. The service may keep running."""
    from app.settings import Settings
    from app.storage.backup import back_up

    settings = Settings(data_dir=data_dir)
    back_up(settings, archive)
    typer.echo(f"Saved {settings.places} in {archive}.")


def restore(
    archive: Annotated[Path, typer.Argument(help="A file that `ordsel backup` wrote.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Unpack a backup of your own into an empty data folder or database, and verify its files."""
    from app.settings import Settings
    from app.storage import backup

    settings = Settings(data_dir=data_dir)
    faults = backup.restore(archive, settings)
    for fault in faults:
        typer.echo(fault, err=True)
    typer.echo(f"Restored {'the rest' if faults else archive} in {settings.places}.")
    raise typer.Exit(bool(faults))
