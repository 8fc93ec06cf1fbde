"""The ranker's features. A group creates a feature by writing to its name.

A released name never changes its meaning. The order is free: a model lists the names that it uses.
"""

from cartfill.compiled import in_turn, names_in
from cartfill.recommend.features import (
    basket_knn,
    cart_shape,
    co_occurrence,
    sales,
    shopper,
    text,
    vectors,
)

_OF_CARTS = (
    co_occurrence.compute,
    basket_knn.compute,
    sales.compute,
    cart_shape.compute,
    vectors.compute,
    text.compute,
)
GROUPS = (*_OF_CARTS, shopper.compute, shopper.compute_taste)
FEATURES = names_in(GROUPS, "feature")
GUEST_FEATURES = names_in(_OF_CARTS, "feature")
"""The first of `FEATURES`."""
compute_features = in_turn(GROUPS)
