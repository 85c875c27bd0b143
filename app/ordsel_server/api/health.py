import threading
from typing import Literal, get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from ordsel_server import __version__
from ordsel_server.api import problems
from ordsel_server.api.keys import Scope
from ordsel_server.api.parts import Use
from ordsel_server.api.routing import resource
from ordsel_server.errors import Unavailable
from ordsel_server.jobs.schemas import Status
from ordsel_server.jobs.service import Jobs
from ordsel_server.monitoring.counters import Series
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.storage.watcher import Watcher

public = APIRouter(tags=["Monitoring"])
router = resource("Monitoring", Scope.PREDICT)


class Readiness(threading.Event):
    """Set when start-up is done."""


class Alive(BaseModel):
    status: Literal["alive"] = "alive"


class Ready(BaseModel):
    status: Literal["ready"] = "ready"
    version: str = __version__
    storage: Literal["ok", "unreachable"] = Field(description="Loaded models answer either way.")


@public.get("/healthz")
async def healthz() -> Alive:
    """The process is alive."""
    return Alive()


@public.get("/readyz", responses={503: problems.RESPONSES[503]})
async def readyz(readiness: Use[Readiness], watcher: Use[Watcher]) -> Ready:
    """Start-up is done: kernels are compiled and live models are loaded."""
    if not readiness.is_set():
        raise Unavailable(
            "The server is still loading kernels and models. Try again shortly.", code="not_ready"
        )
    return Ready(storage="ok" if watcher.reachable else "unreachable")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(metrics: Use[Metrics], jobs: Use[Jobs], watcher: Use[Watcher]) -> Response:
    """Prometheus metrics, summed over this host's server processes."""
    gauges: dict[Series, float] = {}
    if watcher.reachable:
        counts = jobs.counts()
        gauges = {("jobs", status): counts.get(status, 0) for status in get_args(Status)}
    return Response(metrics.render(gauges), media_type=CONTENT_TYPE_PLAIN_0_0_4)
