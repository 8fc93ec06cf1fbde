"""Telling a shop's webhook from a forged one, and reading it."""

import hmac
from base64 import b64encode
from collections.abc import Mapping

import orjson

from cartfill.errors import RequestError
from cartfill.platforms import PLATFORMS
from cartfill.platforms.platform import Platform
from cartfill.platforms.shop_api import MALFORMED, Changes, Connection


def is_signed(connection: Connection, headers: Mapping[str, str], body: bytes) -> bool:
    given = headers.get(PLATFORMS[connection.platform].signature_header, "").encode("latin-1")
    digest = hmac.digest(connection.webhook_secret.encode(), body, "sha256")
    return hmac.compare_digest(given, b64encode(digest))


def read_webhook(platform: Platform, headers: Mapping[str, str], body: bytes) -> Changes:
    try:
        return platform.read_webhook(headers.get(platform.topic_header, ""), orjson.loads(body))
    except MALFORMED:
        raise RequestError("body", "is not what this topic sends") from None
