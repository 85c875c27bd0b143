"""The application: `create_app(settings)`, and `app` for `uvicorn ordsel_server.main:app`."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from ordsel.core.errors import Problem
from ordsel_server import __version__
from ordsel_server.api import health, middleware, problems
from ordsel_server.api.pages import routes as pages
from ordsel_server.api.pages.errors import shown_as_pages
from ordsel_server.api.v1 import (
    batch,
    datasets,
    evaluations,
    fitting,
    jobs,
    models,
    prediction,
    prevalence,
    transfer,
)
from ordsel_server.api.v2 import routes as v2
from ordsel_server.jobs.fork_server import ForkServer
from ordsel_server.monitoring import logs
from ordsel_server.services import Services
from ordsel_server.settings import Settings

log = logging.getLogger("ordsel")

# In the order in which Swagger UI lists them, which is that of a first use.
ROUTERS = (
    datasets.router,
    fitting.router,
    fitting.methods,
    prediction.router,
    prevalence.router,
    evaluations.router,
    jobs.router,
    models.reading,
    models.admin,
    pages.router,
    batch.router,
    transfer.router,
    v2.router,
    v2.public,
    health.public,
    health.router,
)


def create_app(settings: Settings | None = None, forks: ForkServer | None = None) -> FastAPI:
    """Nothing is opened or started before the application's lifespan."""
    chosen = settings or Settings()

    @asynccontextmanager
    async def lifespan(api: FastAPI) -> AsyncIterator[dict[str, object]]:
        logs.configure(chosen.log_level)
        services = api.state.services = Services(chosen, forks)
        services.start()
        warming = api.state.warming = asyncio.create_task(_get_ready(services))
        try:
            yield {"parts": services.by_type()}
        finally:
            warming.cancel()
            await asyncio.to_thread(services.stop)

    api = FastAPIOffline(
        title="Ordsel",
        version=__version__,
        description="Upload a table, fit an ordinal or dynamic-selection model, and predict. "
        "The examples run as they stand on `ordsel serve --demo`.\n\n"
        f"[Back to the models and jobs]({chosen.root_path}/)",
        lifespan=lifespan,
        redoc_url=None,
        # Its spans and logs could hold row values, and looking for an exporter slows each request.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        static_url=middleware.ASSETS,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        # The validator badge would send the service's address to another site.
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        exception_handlers={
            RequestValidationError: problems.on_invalid,
            HTTPException: problems.on_unrouted,
        },
    )
    for router in ROUTERS:
        api.include_router(router)
    stack = shown_as_pages(middleware.installed(_inner_layers(api)))
    prefix = chosen.root_path
    api.middleware_stack = middleware.under_prefix(stack, prefix) if prefix else stack
    return api


def _inner_layers(api: FastAPI) -> ASGIApp:
    """Without FastAPI's outer ones, for errors and limits that our middleware has handled."""
    found: list[ASGIApp] = []

    def note(app: ASGIApp) -> ASGIApp:
        found.append(app)
        return app

    api.add_middleware(note)
    api.build_middleware_stack()
    return found[0]


async def _get_ready(services: Services) -> None:
    try:
        await services.get_ready()
        log.info("Ready")
    except Problem as problem:
        log.error("Start-up did not finish: %s", problem)
    except Exception:
        log.exception("Start-up failed, so the server will not become ready")


def __getattr__(name: str) -> FastAPI:
    """`app` is made on first use, so that importing this module reads no settings."""
    if name == "app":
        return globals().setdefault(name, create_app())  # type: ignore[no-any-return]
    raise AttributeError(name)
