from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_DATA_DIR, DataDir


def backup(
    archive: Annotated[Path, typer.Argument(help="The tar file to write.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Save datasets, models, jobs and keys in one file. The service may keep running."""
    from app.storage.backup import back_up
    from app.storage.folder import DataFolder

    back_up(DataFolder(data_dir), archive)
    typer.echo(f"Saved {data_dir} in {archive}.")


def restore(
    archive: Annotated[Path, typer.Argument(help="A file that `ordsel backup` wrote.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Unpack a backup of your own into an empty data folder, and verify its files."""
    from app.storage import backup
    from app.storage.folder import DataFolder

    faults = backup.restore(archive, DataFolder(data_dir))
    for fault in faults:
        typer.echo(fault, err=True)
    typer.echo(f"Restored {'the rest' if faults else archive} in {data_dir}.")
    raise typer.Exit(bool(faults))
