"""Telling a shop's webhook from a forged one, and reading it."""

import hmac
from base64 import b64encode
from collections.abc import Mapping

import orjson

from cartfill.errors import RequestError
from cartfill.platforms.shop_api import MALFORMED, Changes, Connection
from cartfill.platforms.shopify import payloads as shopify
from cartfill.platforms.woocommerce import payloads as woocommerce

_PLATFORMS = {
    "shopify": ("x-shopify-hmac-sha256", "x-shopify-topic", shopify.webhook_changes),
    "woocommerce": ("x-wc-webhook-signature", "x-wc-webhook-topic", woocommerce.webhook_changes),
}


def is_signed(connection: Connection, headers: Mapping[str, str], body: bytes) -> bool:
    given = headers.get(_PLATFORMS[connection.platform][0], "").encode("latin-1")
    digest = hmac.digest(connection.webhook_secret.encode(), body, "sha256")
    return hmac.compare_digest(given, b64encode(digest))


def read_webhook(platform: str, headers: Mapping[str, str], body: bytes) -> Changes:
    _, topic, read = _PLATFORMS[platform]
    try:
        return read(headers.get(topic, ""), orjson.loads(body))
    except MALFORMED:
        raise RequestError("body", "is not what this topic sends") from None
