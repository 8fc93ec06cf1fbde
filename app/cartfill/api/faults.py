"""Error replies. They name the field and never echo the input."""

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from typing_extensions import TypedDict

from cartfill.errors import CartfillError, RequestError, first_fault
from cartfill.store.merchandising import ConflictError


class Fault(TypedDict):
    field: str | None
    detail: str


def fault_reply(status: int, detail: str, field: str | None = None) -> Response:
    body = orjson.dumps(Fault(field=field, detail=detail))
    return Response(body, status, media_type="application/json")


HANDLED = (ValidationError, RequestValidationError, HTTPException, ClientDisconnect, CartfillError)


async def handle_fault(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        error = first_fault(error)
    if isinstance(error, RequestValidationError):
        error = RequestError(str(error.errors()[0]["loc"][-1])[:80], error.errors()[0]["msg"])
    if isinstance(error, RequestError):
        return fault_reply(422, str(error), error.field)
    if isinstance(error, HTTPException):
        reply = fault_reply(error.status_code, error.detail)
        reply.headers.update(error.headers or {})
        return reply
    if isinstance(error, ClientDisconnect):
        return fault_reply(400, "the body was cut short")
    return fault_reply(409 if isinstance(error, ConflictError) else 503, str(error))


def handle_faults(app: FastAPI) -> None:
    for kind in HANDLED:
        app.add_exception_handler(kind, handle_fault)
