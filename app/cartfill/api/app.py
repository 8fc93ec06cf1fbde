"""Putting the service together."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST

from cartfill.api import metrics
from cartfill.api.console_routes import add_console
from cartfill.api.faults import Fault, handle_faults
from cartfill.api.measuring import add_event_route
from cartfill.api.observing import Observing
from cartfill.api.pages import add_demo_shop, add_widget
from cartfill.api.routes import add_routes, ready
from cartfill.api.schema import openapi
from cartfill.api.shop_routes import add_shop_routes
from cartfill.api.watcher import Watcher
from cartfill.settings import Settings


def create_app(settings: Settings, with_demo_shop: bool = False) -> FastAPI:
    watcher = Watcher(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # The libraries' objects are many, and a full collection of them would stall a request.
        gc.freeze()
        watcher.start()
        yield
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
    add_routes(app, watcher, settings)
    add_shop_routes(app, watcher, settings)
    add_event_route(app, watcher.recorder)
    add_console(app, watcher, settings)
    _add_operations(app, watcher)
    add_widget(app)
    if with_demo_shop:
        add_demo_shop(app, watcher)
    if origins := settings.server.cors_origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"])
    app.add_middleware(Observing, log_everything=settings.server.access_log)

    def document() -> dict[str, Any]:
        return openapi(app, watcher.live.snapshot if watcher.live else None)

    app.openapi = document  # type: ignore[method-assign]
    return app


def _add_operations(app: FastAPI, watcher: Watcher) -> None:
    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.head("/readyz", include_in_schema=False)
    @app.get("/readyz", responses={503: {"model": Fault}})
    async def readiness() -> dict[str, str | bool]:
        """A model is loaded and warm."""
        manifest = ready(watcher).snapshot.model.manifest
        return {"status": "ready", "model_version": manifest.version, "sample": manifest.is_sample}

    @app.get("/metrics", include_in_schema=False)
    def report() -> Response:
        manifest = watcher.live.snapshot.model.manifest if watcher.live else None
        pointer = watcher.store.stored_pointer()
        return Response(
            metrics.exposition(manifest, bool(pointer and pointer.held)),
            media_type=CONTENT_TYPE_LATEST,
        )
