"""The peers' own environments. Run this file to make DESlib's, and print its Python."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
# DESlib's scikit-learn has no build for a later Python. uv finds or fetches one.
PYTHONS = {"deslib": ">=3.11,<3.14"}


@cache
def peer_python(name: str) -> Path:
    """The Python that has `NAME-requirements.txt`, or the one in `ORDSEL_NAME_PYTHON`."""
    if given := os.environ.get(f"ORDSEL_{name.upper()}_PYTHON"):
        return Path(given)
    folder = HERE / ".peers" / name
    python = folder / "bin" / "python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    base = ["--no-project", "-p", PYTHONS.get(name, sys.executable)]
    subprocess.run([*uv, "venv", "--allow-existing", *base, folder], check=True)
    requirements = HERE / f"{name}-requirements.txt"
    subprocess.run([*uv, "pip", "install", "-p", python, "-r", requirements], check=True)
    return python


if __name__ == "__main__":
    print(peer_python("deslib").absolute())
