"""Running the service under uvicorn."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import Literal

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from cartfill.api.logs import LOG_CONFIG
from cartfill.api.protocol import Protocol
from cartfill.errors import CartfillError
from cartfill.scratch import scratch_folder
from cartfill.settings import Settings
from cartfill.settings.serving import ServerSettings

log = logging.getLogger("cartfill.serving")

Mode = Literal["serve", "start", "demo"]
_GRACE_SECONDS = 10


def bind(server: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in server.host else socket.AF_INET
    try:
        return socket.create_server((server.host, server.port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CartfillError(
            f"cannot listen on {server.host} port {server.port}: {reason}"
        ) from None


def serve(settings: Settings, listener: socket.socket, mode: Mode = "serve") -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in hand."""
    config = uvicorn.Config(
        partial(_app, settings, mode),
        factory=True,
        http=Protocol,
        ws="none",
        workers=settings.server.workers,
        log_config=LOG_CONFIG,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        # Compiling on a first start can keep a worker from answering its supervisor.
        timeout_worker_healthcheck=120,
    )
    log.info("Listening on http://%s:%d", *listener.getsockname()[:2])
    # uvicorn raises the signal again once it has stopped, which would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with scratch_folder() as folder, suppress(KeyboardInterrupt):
        if config.workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
            Multiprocess(config, [listener]).run()


def _app(settings: Settings, mode: Mode) -> ASGIApp:
    # Imported in the worker: FAISS must load after the spawn, and the metrics after their folder.
    from cartfill.api.app import create_app

    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    return create_app(settings, mode, may_use_stopgap=True)


def _end_with_supervisor() -> None:
    """A worker left behind by a killed supervisor would keep the port."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
