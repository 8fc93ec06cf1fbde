"""Putting the service together."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST

from cartfill.api import metrics
from cartfill.api.console_routes import add_console
from cartfill.api.demo import add_demo_shop
from cartfill.api.faults import Fault, handle_faults
from cartfill.api.measuring import add_event_route
from cartfill.api.observing import Observing
from cartfill.api.origins import Origins
from cartfill.api.pages import add_widget
from cartfill.api.routes import add_routes, ready
from cartfill.api.schema import openapi
from cartfill.api.server import Mode
from cartfill.api.shop_routes import add_shop_routes
from cartfill.api.watcher import Watcher
from cartfill.console.context import Console
from cartfill.errors import CartfillError
from cartfill.settings import Settings


def create_app(given: Settings, mode: Mode = "serve", may_use_stopgap: bool = False) -> FastAPI:
    watcher = Watcher(given, may_use_stopgap)
    settings, console = watcher.settings, Console(watcher, is_self_run=mode == "start")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # The libraries' objects are many, and a full collection of them would stall a request.
        gc.freeze()
        watcher.start()
        console.start()
        yield
        console.stop()
        watcher.stop()

    # Its /docs page brings its own scripts, and so needs no internet.
    app = FastAPIOffline(
        title="cartfill",
        version=version("cartfill"),
        description="Items and bundles that close a cart's gap. Money is decimal text.",
        lifespan=lifespan,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    handle_faults(app)
    add_routes(app, watcher)
    add_shop_routes(app, watcher)
    add_event_route(app, watcher.recorder)
    add_console(app, console)
    _add_operations(app, watcher, is_public=mode == "start")
    add_widget(app, watcher)
    if mode == "demo":
        add_demo_shop(app, watcher)
    app.add_middleware(Origins, watcher=watcher)
    app.add_middleware(Observing, log_everything=settings.server.access_log)

    def document() -> dict[str, Any]:
        return openapi(app, watcher)

    app.openapi = document  # type: ignore[method-assign]
    return app


def _add_operations(app: FastAPI, watcher: Watcher, is_public: bool) -> None:
    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.head("/readyz", include_in_schema=False)
    @app.get("/readyz", responses={503: {"model": Fault}})
    async def readiness() -> dict[str, str | bool]:
        """A model is loaded and warm."""
        if (snapshot := ready(watcher).snapshot).is_stopgap:
            raise CartfillError("the kernels are compiling; until then answers are plainer")
        manifest = snapshot.model.manifest
        return {"status": "ready", "model_version": manifest.version, "sample": manifest.is_sample}

    @app.get("/metrics", include_in_schema=False)
    def report(request: Request) -> Response:
        if is_public and "x-forwarded-for" in request.headers:
            raise HTTPException(404)
        manifest = watcher.live.snapshot.model.manifest if watcher.live else None
        pointer = watcher.store.stored_pointer()
        return Response(
            metrics.exposition(manifest, bool(pointer and pointer.held)),
            media_type=CONTENT_TYPE_LATEST,
        )
