"""Settings of the server."""

from typing import Annotated

from pydantic import Field, PositiveInt, SecretStr

from cartfill.domain.section import Section


class ServerSettings(Section):
    host: str = "127.0.0.1"
    """The address to bind."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """The port to bind."""
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    """Processes. They share the model's memory."""
    api_key: Annotated[SecretStr, Field(min_length=16)] | None = None
    """Turns on `PATCH /v1/catalog`. At least 16 characters."""
    cors_origins: list[str] = Field(default_factory=list)
    """Origins whose pages may ask for suggestions, such as `https://shop.example`."""
    access_log: bool = False
    """Log every request. Failed requests are always logged."""


class LimitSettings(Section):
    body_bytes: PositiveInt = 1_000_000
    """The largest body of a recommendation request."""
    catalog_body_bytes: PositiveInt = 10_000_000
    """The largest body of a catalog update."""
    cart_lines: PositiveInt = 1000
    """Lines in a cart."""
    exclude: PositiveInt = 5000
    """Ids in `exclude`."""
    top_n: Annotated[int, Field(ge=10, le=1000)] = 100
    """The largest `top_n`."""
    bundle_steps: PositiveInt = 20_000
    """Steps that the search for one bundle may take before it settles for the best so far."""
