"""DESlib's and MLServer's own environment. Run this file to make it and print its Python."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent


@cache
def deslib_python() -> Path:
    if given := os.environ.get("ORDSEL_DESLIB_PYTHON"):
        return Path(given)
    folder = HERE / ".peers" / "deslib"
    python = folder / "bin" / "python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "-p", sys.executable, folder], check=True)
    requirements = HERE / "deslib-requirements.txt"
    subprocess.run([*uv, "pip", "install", "-p", python, "-r", requirements], check=True)
    return python


if __name__ == "__main__":
    print(deslib_python().absolute())
