"""Reading a body within a limit, and declaring it and its faults."""

from typing import Any

from fastapi import HTTPException, Request
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from cartfill.api.faults import Fault

FAULTS: dict[int | str, Any] = {status: {"model": Fault} for status in (401, 413, 422, 503)}
KEYED = FAULTS | {403: {"model": Fault}}
BODIES: set[type[BaseModel]] = set()
"""The bodies that routes parse themselves, for the OpenAPI document."""


async def read_body(request: Request, limit: int) -> bytes:
    """A body over the limit is refused before it is read, where its length is declared."""
    body, has_more = bytearray(), True
    declared = int(dict(request.scope["headers"]).get(b"content-length", 0))
    while has_more and max(declared, len(body)) <= limit:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        has_more = message.get("more_body", False)
    if max(declared, len(body)) > limit:
        raise HTTPException(413, f"the body is over {limit:,} bytes")
    return bytes(body)


def body_of(model: type[BaseModel], is_keyed: bool = False) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    BODIES.add(model)
    body = {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
    return body | ({"security": [{"key": []}]} if is_keyed else {})
