"""Numbers that one process counts and every process on the host can read.

They sit in mapped files: first the values, then one JSON line per value with its name and
labels. Adding to one is a dictionary look-up and a store, and a reader sees it at once.

prometheus-client's multiprocess mode maps files with holes, so on a full disk a new series kills
the process with SIGBUS. It also takes 10 to 14 µs to count a one-row prediction, against 1.5 µs.
"""

import logging
import mmap
import threading
from contextlib import suppress
from pathlib import Path

import orjson

from ordsel_server.storage.folder import private

Series = tuple[str | int, ...]

FILE = "metrics"
SLOTS = 8192
NAME_BYTES = 96 * SLOTS
_NAMES = 8 * (SLOTS + 1)


class Counters:
    _free: memoryview[float]

    def __init__(self, home: Path) -> None:
        self._home = home
        self._cells: dict[Series, memoryview[float]] = {}
        self._lock = threading.Lock()
        self._files = 0
        self._map_file(NAME_BYTES)

    def add(self, series: Series, amount: float = 1) -> None:
        (self._cells.get(series) or self._cell(series))[0] += amount

    def set(self, series: Series, value: float) -> None:
        self._cell(series)[0] = value

    def values(self) -> dict[Series, float]:
        return {series: cell[0] for series, cell in self._cells.copy().items()}

    def _cell(self, series: Series) -> memoryview[float]:
        with self._lock:
            if series not in self._cells:
                name = orjson.dumps(series) + b"\n"
                if not self._free or self._memory.tell() + len(name) > len(self._memory):
                    self._map_file(max(NAME_BYTES, len(name)))
                self._memory.write(name)
                self._cells[series], self._free = self._free[:1], self._free[1:]
            return self._cells[series]

    def _map_file(self, name_bytes: int) -> None:
        """Room for more series."""
        path = self._home / (f"{FILE}-{self._files}" if self._files else FILE)
        self._files += 1
        size = _NAMES + name_bytes
        try:
            # Written out in full: a store into a hole would crash the process on a full disk.
            with open(path, "w+b", opener=private) as file:
                file.write(bytes(size))
                file.flush()
                self._memory = mmap.mmap(file.fileno(), size)
        except OSError:
            path.unlink(missing_ok=True)
            self._memory = mmap.mmap(-1, size)
            logging.getLogger("ordsel").warning(
                "%s cannot be written, so only this process reports its new series", path
            )
        self._memory.seek(_NAMES)
        self._free = memoryview(self._memory)[: 8 * SLOTS].cast("d")


def read(home: Path) -> dict[Series, float]:
    found: dict[Series, float] = {}
    # Its process may have just ended.
    with suppress(FileNotFoundError):
        for path in home.glob(f"{FILE}*"):
            content = path.read_bytes()
            names = content[_NAMES:].partition(b"\0")[0].split(b"\n")[:-1]
            values = memoryview(content[:_NAMES].ljust(_NAMES, b"\0")).cast("d")
            found.update(zip((tuple(orjson.loads(name)) for name in names), values, strict=False))
    return found
