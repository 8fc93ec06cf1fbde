"""The numbers behind a model's features and baseline score, which its trees were fitted to.

A manifest records them, and the model is served with its own. The defaults are those of a model
that records none, and never change. To change a value for new models, set it in `FOR_NEW_MODELS`.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    # Co-occurrence. A pair seen once keeps a sixth of its share.
    pair_doubt: float = 0.75
    pair_prior: float = 0.5
    # Basket kNN.
    similar_orders: float = 100.0
    items_per_order: float = 400.0
    least_surprise: float = 0.5
    sharpness: float = 0.6
    """Under 1, because a cart's items are not independent evidence."""
    breadth: float = 0.4
    # Caps on features.
    most_days_on_sale: float = 120.0
    most_id_distance: float = 1000.0
    # The baseline score's weights, rounded from one fit to six thinned logs of two shops.
    walk_weight: float = 0.01
    sales_60_weight: float = 0.4
    sales_14_weight: float = 0.8
    named_sales_weight: float = 0.1
    name_weight: float = 1.5
    affinity_weight: float = 0.12
    category_weight: float = 0.8
    id_weight: float = 6.0
    id_offset: float = 3.0
    baseline_scale: float = 0.8
    baseline_shift: float = -1.5
    # What a known shopper's history adds to the baseline score.
    usual_rebuy_rate: float = 0.02
    """An item that is bought again less often loses score with those who have it."""
    habit_weight: float = 2.0
    peer_weight: float = 1.0
    prior_weight: float = 0.0
    """The prior's share of the baseline score. It falls from 1 to 0 as a shop's orders grow."""
    further_items: float = 1.0
    """How many more items an order usually holds than its cart."""

    first_trees: float = 0.0
    """Those that score every candidate, before the cascade narrows them. 0 for all."""


FOR_NEW_MODELS = Constants(similar_orders=50.0, first_trees=32.0)
