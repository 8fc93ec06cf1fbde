"""All that cartfill knows of one kind of shop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cartfill.domain.layouts import CatalogLayout, OrderLayout
from cartfill.platforms.shop_api import Changes, ShopApi


class SetupForm(NamedTuple):
    """The labels of what the owner types, and where they find it."""

    address: str
    key: str
    secret: str
    advice: str


@dataclass(frozen=True, kw_only=True)
class Platform:
    name: str
    """In commands and routes, and as its orders' `source`."""
    title: str
    client: type[ShopApi]
    form: SetupForm
    signature_header: str
    topic_header: str
    read_webhook: Callable[[str, dict[str, Any]], Changes]
    """Takes a topic and its payload."""
    signs_with_secret: bool = False
    """It signs webhooks with the app's secret, and not with one that we choose."""
    is_ping: Callable[[bytes], object] = lambda _: False
    """Whether a body is an unsigned test of the webhook's address."""
    full_address: Callable[[str], str] = str
    approval_url: Callable[[str, str, str, str], str] | None = None
    """The shop's own page that grants a key. Takes its address, a ticket, our page and our callback."""
    order_layouts: Sequence[OrderLayout] = ()
    catalog_layouts: Sequence[CatalogLayout] = ()
