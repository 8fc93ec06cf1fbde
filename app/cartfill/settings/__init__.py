"""All settings: one TOML file, overridden by CARTFILL_* variables, then by flags."""

import os
import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from cartfill.domain.experiments import Experiment
from cartfill.domain.markets import Market, check_countries
from cartfill.domain.money import CurrencyCode
from cartfill.domain.promotions import Promotion
from cartfill.domain.rules import Rules
from cartfill.domain.section import Section
from cartfill.errors import CartfillError, first_fault
from cartfill.json_file import JsonFile
from cartfill.settings.nightly import NightlySettings
from cartfill.settings.reading import CatalogSettings, OrderSettings
from cartfill.settings.serving import (
    ConsoleSettings,
    CustomerSettings,
    EventSettings,
    LimitSettings,
    ServerSettings,
)
from cartfill.settings.training import (
    CartStepSettings,
    GraphSettings,
    RankerSettings,
    SdneSettings,
    SparkSettings,
    WalkSettings,
)

OWNER, KEYS = "owner.json", "keys.json"
"""In the store: the settings of the console, and its secrets."""

_RECIPE = {"seed", "graph", "walks", "sdne", "cart_step", "ranker"}


def _postgresql_url(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith("postgres"):
        raise ValueError("must be a URL such as postgresql://user:password@host/database")
    return url


class Settings(Section):
    store: Path = Path("cartfill-store")
    """The folder of the models, and of the live data unless `database_url` is set."""
    database_url: Annotated[SecretStr, AfterValidator(_postgresql_url)] | None = None
    """A PostgreSQL URL, to hold the live data in place of the SQLite files."""
    currency: CurrencyCode | None = None
    """An ISO 4217 code. Unset: the export's, else none, with two decimals."""
    seed: Annotated[NonNegativeInt, Field(lt=2**31)] = 0
    """The same orders, settings and seed give the same model on one machine."""
    engine: Literal["duckdb", "spark"] = "duckdb"
    """What counts the pairs."""
    memory_limit: Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)? ?[KMGT]i?B$")] = "1GB"
    """DuckDB's memory. Past it, work spills to the temporary folder."""
    orders: OrderSettings = Field(OrderSettings(), title="Order files")
    catalog: CatalogSettings = Field(CatalogSettings(), title="Catalog files")
    graph: GraphSettings = Field(GraphSettings(), title="The graph")
    walks: WalkSettings = Field(WalkSettings(), title="Walks")
    sdne: SdneSettings = Field(SdneSettings(), title="SDNE")
    cart_step: CartStepSettings = Field(CartStepSettings(), title="The cart encoder")
    ranker: RankerSettings = Field(RankerSettings(), title="The ranker")
    spark: SparkSettings = Field(SparkSettings(), title="Spark")
    nightly: NightlySettings = Field(NightlySettings(), title="The nightly job")
    server: ServerSettings = Field(ServerSettings(), title="The server")
    customers: CustomerSettings = Field(CustomerSettings(), title="Shoppers")
    experiment: Experiment = Field(Experiment(), title="The holdout")
    events: EventSettings = Field(EventSettings(), title="Events")
    console: ConsoleSettings = Field(ConsoleSettings(), title="The console")
    limits: LimitSettings = Field(LimitSettings(), title="Limits")
    rules: Rules = Field(Rules(), title="Merchandising")
    promotions: dict[str, Promotion] = Field(default_factory=dict)
    """Each under its id. They have [their own page](promotions.md)."""

    markets: dict[str, Market] = Field(default_factory=dict)
    """Each under its id. They have [their own page](markets.md)."""

    @field_validator("markets")
    @classmethod
    def _share_no_country(cls, markets: dict[str, Market]) -> dict[str, Market]:
        check_countries(markets)
        return markets

    @model_validator(mode="after")
    def _keeps_rights_apart(self) -> Self:
        of_shop = {self.server.api_key, self.server.shop_key} - {None}
        if of_shop & {self.console.password, self.console.api_key}:
            raise ValueError("the console's password and key must differ from the server's keys")
        return self

    def recipe(self) -> dict[str, Any]:
        """The settings that shape a model. They hold no secret."""
        return self.model_dump(mode="json", include=_RECIPE)

    def with_recipe(self, stored: Mapping[str, Any]) -> Self:
        """A model's recipe was valid when it was stored, so it is not validated again."""
        changes = {}
        for name in _RECIPE & stored.keys():
            ours = getattr(self, name)
            is_section = isinstance(ours, Section)
            changes[name] = ours.model_construct(**stored[name]) if is_section else stored[name]
        return self.model_copy(update=changes)


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CARTFILL_", env_nested_delimiter="__", env_ignore_empty=True
    )


def load_settings(config: str | Path | None = None, **overrides: Any) -> Settings:
    """Read `config` (default: the file that CARTFILL_CONFIG names, if any) and the environment.

    `overrides` come last, and are shaped like the file: `server={"port": 9000}`. Below them all
    lies what the store's owner has set in the console.
    """
    return with_owners(given_settings(config, **overrides))


def with_owners(given: Settings, *changes: Mapping[str, Any]) -> Settings:
    """`changes` are not yet saved. They count as the owner's."""
    layers = [JsonFile(given.store / name).read().get("settings", {}) for name in (OWNER, KEYS)]
    if not any(layers := [*layers, *changes]):
        return given
    try:
        return Settings(**reduce(merged, [*layers, given.model_dump(exclude_unset=True)]))
    except ValidationError as error:
        raise CartfillError(f"bad setting {first_fault(error)}") from None


def given_settings(config: str | Path | None = None, **overrides: Any) -> Settings:
    config = config or os.environ.get("CARTFILL_CONFIG")
    values = _read_toml(Path(config)) if config else {}
    try:
        return Settings(**merged(merged(values, _read_environment()), overrides))
    except ValidationError as error:
        raise CartfillError(f"bad setting {first_fault(error)}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CartfillError(f"cannot read the settings file {path}: {error.strerror}") from None
    except ValueError as error:
        raise CartfillError(f"{path} is not valid TOML in UTF-8: {error}") from None


def _read_environment() -> dict[str, Any]:
    # Only names with a section are checked: Kubernetes sets CARTFILL_PORT and the like itself.
    for name in os.environ:
        section, is_nested, _ = name.removeprefix("CARTFILL_").lower().partition("__")
        if name.startswith("CARTFILL_") and is_nested and section not in Settings.model_fields:
            raise CartfillError(f"bad setting {name}: unknown key")
    try:
        return EnvSettingsSource(_Environment)()
    except SettingsError as error:
        raise CartfillError(f"bad CARTFILL_ variable: {error}; a list or table is JSON") from None


def merged(base: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in later.items():
        below = result.get(key, {})
        if isinstance(value, Mapping) and isinstance(below, Mapping):
            result[key] = merged(below, value)
        elif value is not None:
            result[key] = value
    return result
