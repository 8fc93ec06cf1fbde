"""What the widget reports, and the signed id by which it points to a reply."""

import struct
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from hmac import compare_digest
from random import Random
from typing import Annotated, Any, Literal
from zlib import crc32

from pydantic import BaseModel, ConfigDict, Field

from cartfill.domain.catalog import ItemId
from cartfill.domain.experiments import Placement
from cartfill.domain.orders import VisitorId
from cartfill.errors import RequestError
from cartfill.recommend.kinds import items_in
from cartfill.recommend.schemas import Evidence, ListName, Reply

GAP_SIZES = (
    "No gap",
    "Under 1 usual item",
    "1 to 3 usual items",
    "3 to 10 usual items",
    "Over 10 usual items",
)
PLACEMENTS = {"cart": "Cart page", "drawer": "Cart drawer", "product": "Product page"}
_PLACEMENTS = list(PLACEMENTS)
_GAP_BOUNDS = (0, 1, 3, 10)
# When it was made, its placement and the size of its gap, and a random part.
_HEAD = struct.Struct("<IB5s")
_SIGNATURE_BYTES = 12
_MOST_ENTRIES = 400
_LIFETIME_SECONDS = 86_400
# The signature is what cannot be guessed. This only tells two like replies apart.
_random = Random()


class Event(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    action: Literal["shown", "clicked", "added"]
    list: ListName
    item_id: ItemId
    evidence: Evidence | None = None


class EventBatch(BaseModel):
    """What became of one reply's suggestions. A bundle has an event for each of its items."""

    model_config = ConfigDict(extra="forbid", strict=True)

    visitor_id: VisitorId
    reply_id: Annotated[str, Field(max_length=2200)]
    events: Annotated[list[Event], Field(max_length=100, fail_fast=True)]


def reply_id(
    key: bytes, visitor_id: str, reply: Reply, usual_items: float, placement: Placement = "cart"
) -> str:
    """It holds a checksum of each suggestion, so that nothing need be stored to verify an event."""
    marks = [_mark(name, item["item_id"], item["evidence"]) for name, item in items_in(reply)]
    del marks[_MOST_ENTRIES:]
    where = bisect_left(_GAP_BOUNDS, usual_items) + 16 * _PLACEMENTS.index(placement)
    head = _HEAD.pack(int(time.time()), where, _random.randbytes(5))
    body = head + struct.pack(f"<{len(marks)}I", *marks)
    return urlsafe_b64encode(_signature(key, visitor_id, body) + body).decode()


def event_rows(key: bytes, batch: EventBatch) -> Iterator[dict[str, Any]]:
    """Raises RequestError unless we gave this visitor these suggestions, and lately."""
    try:
        raw = urlsafe_b64decode(batch.reply_id)
    except ValueError:
        raw = b""
    signature, body = raw[:_SIGNATURE_BYTES], raw[_SIGNATURE_BYTES:]
    if not compare_digest(signature, _signature(key, batch.visitor_id, body)):
        raise RequestError("reply_id", "is not one that this visitor was given")
    (made_at, where, _), now = _HEAD.unpack_from(body), time.time()
    if now > made_at + _LIFETIME_SECONDS:
        raise RequestError("reply_id", "is over a day old")
    marks = {mark for (mark,) in struct.iter_unpack("<I", body[_HEAD.size :])}
    for place, event in enumerate(batch.events):
        if (mark := _mark(event.list, event.item_id, event.evidence)) not in marks:
            raise RequestError(f"events.{place}", "is not a suggestion of that reply")
        digest = blake2b(f"{mark}{event.action}".encode(), key=signature, digest_size=7).digest()
        yield {
            "visitor": batch.visitor_id,
            "digest": int.from_bytes(digest),
            "at": now,
            "action": event.action,
            "item_id": event.item_id,
            "kind": event.list,
            "reason": event.evidence,
            "gap": where % 16,
            "placement": _PLACEMENTS[where // 16],
        }


@lru_cache(maxsize=16_384)
def _mark(name: str, item_id: str, evidence: str | None) -> int:
    return crc32(f"{name} {evidence} {item_id}".encode())


def _signature(key: bytes, visitor_id: str, body: bytes) -> bytes:
    message = visitor_id.encode() + b" " + body
    return blake2b(message, key=key, person=b"reply", digest_size=_SIGNATURE_BYTES).digest()
