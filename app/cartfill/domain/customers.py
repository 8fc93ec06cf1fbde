"""Who a customer is to us: a keyed hash, and the token by which a browser may name one."""

import hmac
import time
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256

GUEST = 0
NOBODY = frozenset("0 -1 guest gast anonymous none null nan n/a unknown undefined".split())
"""What shops write for a guest."""
KEY_DIGITS = 15
"""Hexadecimal digits in a key. It fits a signed 64-bit column."""


@lru_cache(maxsize=4)
def hashing_key(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def customer_key(secret: str, customer_id: str | None) -> int:
    """The readers of order files compute the same in SQL."""
    name = (customer_id or "").strip().lower()
    if not name or name in NOBODY:
        return GUEST
    digest = sha256((hashing_key(secret) + sha256(name.encode()).hexdigest()).encode())
    return int(digest.hexdigest()[:KEY_DIGITS], 16)


def fingerprint(secret: str) -> str:
    """Tells one secret from another, and reveals neither."""
    return hmac.new(secret.encode(), b"fingerprint", sha256).hexdigest()[:16]


def customer_of_token(token: str, signing_keys: Iterable[str]) -> str | None:
    """A token is `ID.EXPIRY.SIGNATURE`. None if it is forged or has expired."""
    signed, _, signature = token.rpartition(".")
    customer_id, _, expiry = signed.rpartition(".")
    for key in signing_keys:
        signer = _signer(key).copy()
        signer.update(signed.encode())
        if hmac.compare_digest(signer.hexdigest().encode(), signature.encode()):
            return customer_id if expiry.isdecimal() and time.time() < _seconds(expiry) else None
    return None


def _seconds(expiry: str) -> int:
    """Many languages count time in milliseconds, or finer."""
    moment = int(expiry)
    while moment > 10**11:
        moment //= 1000
    return moment


@lru_cache(maxsize=16)
def _signer(key: str) -> hmac.HMAC:
    """Setting up takes OpenSSL longer than signing."""
    return hmac.new(key.encode(), digestmod=sha256)
