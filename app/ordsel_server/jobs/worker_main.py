"""The main program of a worker process: call each function that arrives, and send the outcome."""

import logging
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

NICENESS = 10
NO_SECRETS = {"ORDSEL_API_KEY": "", "ORDSEL_DATABASE_URL": ""}

_send: Callable[[str, Any], None] | None = None


def report(progress: float) -> None:
    """Tell the server what share of the current call is done."""
    if _send:
        _send("progress", progress)


def main(descriptor: int | str, priority: str) -> None:
    global _send
    _set_priority(priority)
    os.umask(0o077)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    channel = socket.socket(fileno=int(descriptor))
    channel.set_inheritable(False)
    incoming, outgoing, sending = channel.makefile("rb"), channel.makefile("wb"), threading.Lock()

    def send(kind: str, value: Any) -> None:
        with sending:
            pickle.dump((kind, value), outgoing, pickle.HIGHEST_PROTOCOL)
            outgoing.flush()

    _send = send
    from ordsel_server.jobs.memory import give_back
    from ordsel_server.monitoring import logs

    logs.configure("warning")
    while incoming.peek(1):
        send(*_outcome(*pickle.load(incoming)))
        give_back()


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    from ordsel.core.errors import Problem
    from ordsel_server.storage.outages import as_problem

    try:
        return "result", function(*arguments)
    except Exception as error:
        problem = as_problem(error)
        if problem is None:
            logging.getLogger("ordsel").exception("A worker's task failed")
        return "problem", problem or Problem()


def _set_priority(priority: str) -> None:
    """Before any thread starts, since on Linux each has its own priority."""
    if priority != "normal":
        os.nice(NICENESS)
    if priority == "idle" and sys.platform == "linux":
        # Unlike a nice one, an idle-class thread is set aside the moment that a request arrives.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _die_with_parent() -> None:
    """Standard input ends when the parent does, even by SIGKILL."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
