"""Settings of the nightly job."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr

from cartfill.domain.section import Section
from cartfill.settings.reading import TimeZone

Share = Annotated[float, Field(ge=0, le=1)]


class NightlySettings(Section):
    schedule: str | None = None
    """A cron line, such as `0 3 * * *`. Unset, `nightly` runs once, and `start` at 03:00."""
    timezone: TimeZone = "UTC"
    """The schedule's zone."""
    sync_minutes: PositiveFloat = 5
    """On a schedule: how often a connected shop is asked what has changed."""
    update_minutes: NonNegativeFloat = 15
    """On a schedule: how often logged orders are folded into the model. 0 for never."""
    keep_models: PositiveInt = 5
    """Trained models kept for rollback. As many updates are kept, apart from them."""
    webhook: SecretStr | None = None
    """A URL that is sent the report of a rejected or failed night."""
    notify: SecretStr | None = None
    """An Apprise URL, such as `mailtos://…`, that is told of a bad night or a silent widget."""
    min_orders_share: Share = 0.8
    """Of the current model's orders, on the dates that both cover, the share to be matched."""
    min_same_share: Share = 0.8
    """Of the orders that both hold, the share that must have mostly the same items."""
    min_catalog_share: Share = 0.6
    """Of the items on offer, the share that must be left."""
    max_price_factor: Annotated[float, Field(gt=1)] = 5
    """Prices that move by more than this factor, on a fifth of the items, are a mistake."""
    fewest_new_orders: PositiveInt = 50
    """The quality check waits for this many new orders of two or more items, over nights if need be."""
    max_quality_loss: Share = 0.05
    """The share of NDCG that the new recipe may lose, beyond sampling noise."""
