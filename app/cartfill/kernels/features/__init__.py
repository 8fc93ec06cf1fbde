"""The ranker's features, in groups. Each group fills the rows that it names."""

from cartfill.kernels.compiling import in_turn
from cartfill.kernels.features import (
    basket_knn,
    cart_shape,
    co_occurrence,
    prior,
    sales,
    shopper,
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
    prior.compute,
    shopper.compute,
    shopper.compute_taste,
)
compute_features = in_turn(GROUPS)
