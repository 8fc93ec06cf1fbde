"""The ranker's features. A group creates a feature by writing to its name.

A released name never changes its meaning. The order is free: a model lists the names that it uses.
"""

from cartfill.compiled import in_turn, names_in
from cartfill.recommend.features import (
    basket_knn,
    cart_shape,
    co_occurrence,
    sales,
    text,
    vectors,
)

GROUPS = (
    co_occurrence.compute,
    basket_knn.compute,
    sales.compute,
    cart_shape.compute,
    vectors.compute,
    text.compute,
)
FEATURES = names_in(GROUPS)
compute_features = in_turn(GROUPS)
