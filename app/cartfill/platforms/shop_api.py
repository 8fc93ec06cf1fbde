"""What the platforms' clients share."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

import httpx
import tenacity
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from cartfill.domain.catalog import Product
from cartfill.domain.markets import ShopProfile
from cartfill.domain.money import countries
from cartfill.domain.orders import Order, VisitorId
from cartfill.errors import CartfillError

log = logging.getLogger("cartfill.platforms")
Parsed = TypeVar("Parsed")
VISITOR_FIELD = "_cartfill_visitor"
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
_ATTEMPTS, _LONGEST_PAUSE = 6, 60


class Connection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    platform: str
    address: str
    key: str = Field(repr=False)
    secret: str = Field(repr=False)
    webhook_secret: str = Field(repr=False)
    public_url: str | None = None


class Changes(NamedTuple):
    """What a page of an API, or a webhook, says."""

    products: Sequence[Product] = ()
    orders: Sequence[Order] = ()
    links: Sequence[tuple[str, str]] = ()
    """Other names of customers, with their ids."""
    to_read_again: str | None = None
    """A product of which a webhook does not tell everything."""
    market_prices: Mapping[str, Mapping[str, Decimal | None]] = {}
    """By market and variant id. None for what is not sold there."""


class Page(NamedTuple):
    changes: Changes
    next_cursor: str | None
    total: int | None = None


class BusyError(CartfillError):
    """Worth another try."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class DeniedError(CartfillError):
    """The shop withholds one stream. The others can still be read."""


def _pause(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "seconds", None)
    return min(0.25 * 2**state.attempt_number if asked is None else asked, _LONGEST_PAUSE)


patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(BusyError),
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    wait=_pause,
    reraise=True,
)


class ShopApi(ABC):
    streams: tuple[str, ...] = ("products", "orders")

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.shop_time = time.time()
        """The shop's clock, a moment before its last reply was made."""
        self._http = httpx.Client(timeout=60, headers={"user-agent": "cartfill"})

    def close(self) -> None:
        self._http.close()

    @abstractmethod
    def check(self) -> list[str]:
        """Raises CartfillError unless the shop can be read. Returns what its owner should know."""

    @abstractmethod
    def page(self, stream: str, since: float | None, cursor: str | None) -> Page:
        """Of the records that changed since a time. A change meanwhile makes it skip none."""

    @abstractmethod
    def product(self, product_id: str) -> Product: ...

    @abstractmethod
    def register_webhooks(self, url: str) -> list[str]:
        """Can be repeated. Returns what the owner should know."""

    def profile(self) -> ShopProfile:
        return ShopProfile()

    def reach(self, stream: str) -> str | None:
        """What the credentials may see of a stream. When it changes, all of it is read again."""
        return None

    def webhooks_have_lapsed(self) -> bool:
        return False

    def deleted_among(self, order_ids: Sequence[str]) -> Iterable[str]:
        """A deletion leaves no trace among the changes."""
        return ()

    def _send(self, method: str, url: str, **options: Any) -> httpx.Response:
        """No message quotes the request or the reply: they hold keys and addresses."""
        address = self.connection.address
        try:
            reply = self._http.request(method, url, **options)
        except httpx.HTTPError as error:
            raise BusyError(f"cannot reach {address} ({type(error).__name__})") from None
        if reply.status_code == 429 or reply.is_server_error:
            wait = reply.headers.get("retry-after", "")
            seconds = float(wait) if wait.replace(".", "", 1).isdecimal() else None
            raise BusyError(f"{address} keeps answering {reply.status_code}", seconds)
        if reply.is_redirect:
            host = httpx.URL(reply.headers.get("location", "")).copy_with(query=None, path="/")
            raise CartfillError(f"{address} redirects to {host}; connect to the shop's own address")
        date = reply.headers.get("date")
        now = parsedate_to_datetime(date).timestamp() if date else time.time()
        self.shop_time = int(now - reply.elapsed.total_seconds())
        return reply


def each_parsed(parse: Callable[[Any], Parsed], records: Iterable[Any]) -> Iterator[Parsed]:
    """One odd record must not stop a shop's flow for ever."""
    for record in records:
        try:
            yield parse(record)
        except MALFORMED as error:
            log.warning("Skipped record %s (%s)", record.get("id"), type(error).__name__)


_visitor = TypeAdapter(VisitorId)


def visitor_among(fields: Iterable[dict[str, Any]]) -> str | None:
    """A browser chose this value, so a bad one is left out, and does not spoil the order."""
    for field in fields:
        if VISITOR_FIELD in (field.get("key"), field.get("name")):
            try:
                return _visitor.validate_python(field.get("value"))
            except ValidationError:
                return None
    return None


def untaxed_share(ours: Decimal, paid: str | None) -> Decimal:
    """What a refund counts for. It holds tax even where `ours`, the order's goods and shipping, does not."""
    return ours / Decimal(paid) if paid and Decimal(paid) > ours > 0 else Decimal(1)


def country_or_none(code: object) -> str | None:
    return code if isinstance(code, str) and code in countries() else None


def stated(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value != ""}
