"""Warm worker processes that can be killed, with all their children, at any moment."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast

from ordsel_server.errors import Unavailable
from ordsel_server.jobs.fork_server import ForkServer
from ordsel_server.jobs.worker_main import NO_SECRETS
from ordsel_server.settings import Priority

_MAIN = "import sys; from ordsel_server.jobs.worker_main import main; main(*sys.argv[1:])"
# How long an idle worker is kept, if another can be forked at once.
IDLE_SECONDS = 10


class Worker:
    def __init__(
        self, warm_up: Callable[[], object], priority: Priority, forks: ForkServer | None = None
    ) -> None:
        self.progress = 0.0
        self.last_used = time.monotonic()
        self._channel, theirs = socket.socketpair()
        with theirs:
            forked = forks.start_worker(theirs, priority) if forks else None
            self._process = forked or _spawn(theirs, priority)
        self.pid = self._process.pid
        self._incoming = self._channel.makefile("rb")
        self._outgoing = self._channel.makefile("wb")
        self._ending = threading.Lock()
        self._warming = True
        self._send(warm_up)

    def wait_until_warm(self) -> None:
        if self._warming:
            self._warming = False
            self._receive()

    def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Run a module-level function there. Raises its `Problem`, or `Unavailable` if it dies."""
        self.wait_until_warm()
        self.progress = 0.0
        self._send(function, *arguments)
        return cast(T, self._receive())

    @property
    def alive(self) -> bool:
        with self._ending:
            return self._process.poll() is None

    def kill(self) -> None:
        with self._ending:
            if self._process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)
                self._process.wait()

    def close(self) -> None:
        self.kill()
        for stream in (self._incoming, self._outgoing, self._channel, self._process.stdin):
            with suppress(OSError):
                stream and stream.close()

    def _send(self, function: Callable[..., object], *arguments: Any) -> None:
        # Pickled straight to the socket: large buffers are not copied under the GIL.
        with suppress(ConnectionError):
            pickle.dump((function, arguments), self._outgoing, pickle.HIGHEST_PROTOCOL)
            self._outgoing.flush()

    def _receive(self) -> Any:
        while True:
            try:
                kind, value = pickle.load(self._incoming)
            except EOFError, ConnectionError, pickle.UnpicklingError:
                self.kill()
                code = self._process.wait()
                how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
                raise Unavailable(
                    f"The worker process died ({how}), perhaps for lack of memory."
                ) from None
            if kind == "result":
                return value
            if kind == "problem":
                raise value
            self.progress = value


def _spawn(channel: socket.socket, priority: Priority) -> subprocess.Popen[bytes]:
    """With `subprocess`, as `multiprocessing` would run the parent's script again."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _MAIN, str(channel.fileno()), priority],
        stdin=subprocess.PIPE,
        pass_fds=[channel.fileno()],
        # Its own group, but not its own session: Linux shares the processor between sessions
        # equally, whatever their priority.
        process_group=0,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | NO_SECRETS,
    )


class WorkerPool:
    """Hands out idle workers and starts more as needed. Its users bound their number."""

    def __init__(
        self, warm_up: Callable[[], object], priority: Priority, forks: ForkServer | None
    ) -> None:
        self._start = partial(Worker, warm_up, priority, forks)
        self._forks = forks
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._closed = False

    def warm(self) -> None:
        """Have a worker import its libraries before anybody waits for it."""
        with self._lock:
            if not (self._idle or self._busy or self._closed or self._can_fork):
                self._idle.append(self._start())

    def retire_idle(self) -> None:
        """Only its end frees all that a worker has used."""
        while self._can_fork:
            with self._lock:
                if not self._idle or time.monotonic() - self._idle[0].last_used < IDLE_SECONDS:
                    return
                worker = self._idle.pop(0)
            worker.close()

    @contextmanager
    def lend(self) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise Unavailable("The server is stopping. Try again shortly.")
            while self._idle and not self._idle[-1].alive:
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else self._start()
            self._busy.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive and not self._closed:
                    worker.last_used = time.monotonic()
                    self._idle.append(worker)
                else:
                    worker.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()

    @property
    def _can_fork(self) -> bool:
        return self._forks is not None and self._forks.alive
