"""Progress of work that has several stages."""

from contextlib import AbstractContextManager

from models.parallel import _listener, reporting


def stage(start: float, end: float) -> AbstractContextManager[None]:
    """Report the fits inside this block as the part of the work from `start` to `end`."""
    listener = _listener.get()
    return reporting(listener and (lambda done: listener(start + (end - start) * done)))
