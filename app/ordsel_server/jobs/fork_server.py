"""A copy of the server process, made before it starts work, from which workers are forked.

So all share the pages that hold the libraries and kernels, and a worker starts in milliseconds.
The server cannot fork them itself: by then its threads, and those of Polars, may hold locks.
"""

import logging
import os
import pickle
import signal
import socket
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ordsel_server.jobs import worker_main

_MESSAGE_BYTES = 4096


class ForkServer:
    """For Linux. When it dies, so do its workers.

    `warm_up` runs now, and then before each fork until it says that it has succeeded.
    """

    def __init__(self, warm_up: Callable[[], bool]) -> None:
        self.started_warm = warm = warm_up()
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._lock = threading.Lock()
        self.alive = True
        with theirs:
            self.pid = _fork(lambda: _serve(theirs, warm_up, warm))

    def start_worker(self, channel: socket.socket, priority: str) -> ForkedProcess | None:
        """None if the fork server has died."""
        pid = self._ask(priority, channel.fileno())
        return ForkedProcess(self, pid) if pid else None

    def exit_code(self, pid: int) -> int | None:
        code = self._ask(pid)
        return code if self.alive else -signal.SIGKILL

    def _ask(self, request: str | int, *descriptors: int) -> int | None:
        with self._lock:
            if not self.alive:
                return None
            try:
                socket.send_fds(self._channel, [pickle.dumps(request)], descriptors)
                reply: int | OSError | None = pickle.loads(self._channel.recv(_MESSAGE_BYTES))
            except EOFError, ConnectionError:
                self.alive = False
                self._channel.close()
                os.waitpid(self.pid, 0)
                logging.getLogger("ordsel").warning(
                    "The fork server has died, so workers now start slowly and take more memory"
                )
                return None
        if isinstance(reply, OSError):
            raise reply
        return reply


class ForkedProcess:
    """As much of `subprocess.Popen` as a worker needs."""

    stdin = None

    def __init__(self, parent: ForkServer, pid: int) -> None:
        self._parent = parent
        self.pid = pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            self.returncode = self._parent.exit_code(self.pid)
        return self.returncode

    def wait(self) -> int:
        # The fork server must not wait, since others may need it.
        while (code := self.poll()) is None:
            time.sleep(0.002)
        return code


def _serve(channel: socket.socket, warm_up: Callable[[], bool], warm: bool) -> None:
    """Until the server ends. A request is a priority for a new worker, or the id of an old one."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    # The server's port, and its end of the channel, must close when it dies. Their numbers stay
    # taken, since the libraries that opened them may still close them.
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in [int(path.name) for path in Path("/proc/self/fd").iterdir()]:
        if descriptor not in (0, 1, 2, null, channel.fileno()):
            os.dup2(null, descriptor, inheritable=False)
    os.environ.update(worker_main.NO_SECRETS)
    lifeline, held = os.pipe()

    def work(descriptor: int, priority: str) -> None:
        os.dup2(lifeline, 0)
        os.close(held)
        channel.close()
        worker_main.main(descriptor, priority)

    def answer(request: Any, descriptors: list[int]) -> int | None:
        nonlocal warm
        if not descriptors:
            ended, status = os.waitpid(request, os.WNOHANG)
            return os.waitstatus_to_exitcode(status) if ended else None
        try:
            warm = warm or warm_up()
            return _fork(lambda: work(descriptors[0], request))
        finally:
            os.close(descriptors[0])

    with suppress(EOFError, ConnectionError):
        while True:
            message, descriptors, *_ = socket.recv_fds(channel, _MESSAGE_BYTES, 1)
            reply: object
            try:
                reply = answer(pickle.loads(message), descriptors)
            except OSError as error:
                reply = error
            channel.send(pickle.dumps(reply))


def _fork(main: Callable[[], None]) -> int:
    """The id of a child that runs `main` in a process group of its own."""
    pid = os.fork()
    with suppress(ProcessLookupError):
        os.setpgid(pid, 0)  # in both, since either may run first
    return pid or _run(main)


def _run(main: Callable[[], None]) -> NoReturn:
    """It never returns to the parent's code, nor runs the parent's clean-up."""
    try:
        main()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
