"""Settings of the server."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, SecretStr, model_validator

from cartfill.domain.section import Section

Key = Annotated[SecretStr, Field(min_length=16)]


class ServerSettings(Section):
    host: str = "127.0.0.1"
    """The address to bind."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """The port to bind."""
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    """Processes. They share the model's memory."""
    api_key: Key | None = None
    """A key for `PATCH /v1/catalog` alone. Every key has at least 16 characters."""
    shop_key: Key | None = None
    """The key of the shop's back end: for the catalog, orders and customers."""
    public_url: str | None = None
    """Where the shop can reach this server, for its webhooks."""
    cors_origins: list[str] = Field(default_factory=list)
    """Origins whose pages may ask for suggestions, such as `https://shop.example`."""
    access_log: bool = False
    """Log every request. Failed requests are always logged."""


class CustomerSettings(Section):
    secret: Key | None = None
    """Turns on shopper history, and keys the hashes of customers. It never leaves your servers."""
    signing_keys: list[Key] = Field(default_factory=list)
    """Keys with which the shop signs customer tokens. To rotate, put the new one first."""

    @model_validator(mode="after")
    def _keeps_the_secret(self) -> Self:
        if self.secret in self.signing_keys:
            raise ValueError("a signing key goes to the shop, so it must not be the secret")
        return self

    @property
    def plain_secret(self) -> str | None:
        return self.secret.get_secret_value() if self.secret else None


class ConsoleSettings(Section):
    password: Annotated[SecretStr, Field(min_length=12)] | None = None
    """The password of the console at /admin, where `cartfill start` is not used. At least 12 characters."""
    api_key: Key | None = None
    """The console's rights over HTTP: rules, explanations, costs and results."""


class EventSettings(Section):
    keep_days: PositiveInt = 90
    """How long events are kept."""
    per_second: PositiveInt = 500
    """The most events, and the most new visitors without the shop key, that a worker takes."""
    most_stored: PositiveInt = 10_000_000
    """Past this many, the oldest events go, and visitors without the shop key are not enrolled."""


class LimitSettings(Section):
    body_bytes: PositiveInt = 1_000_000
    """The largest body of a recommendation request."""
    catalog_body_bytes: PositiveInt = 10_000_000
    """The largest body of a catalog update."""
    upload_bytes: PositiveInt = 500_000_000
    """The largest file that the console takes."""
    cart_lines: PositiveInt = 1000
    """Lines in a cart."""
    exclude: PositiveInt = 5000
    """Ids in `exclude`."""
    top_n: Annotated[int, Field(ge=10, le=1000)] = 100
    """The largest `top_n`."""
    bundle_steps: PositiveInt = 20_000
    """Steps that the search for one bundle may take before it settles for the best so far."""
