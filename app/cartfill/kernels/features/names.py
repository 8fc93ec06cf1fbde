"""The ranker's features, by name.

A released name never changes its meaning. The order is free: a model lists the names that it uses.
"""

from cartfill.kernels.compiling import place_among

GUEST_FEATURES = tuple(
    """
    edge_share_mean edge_share_max edge_supported_mean edge_recent_mean edge_reverse_mean
    edge_lift together_sum together_max linked_share walk_mean orders_broad orders_sharp
    orders_best orders_overlap orders_count orders_lift sales sales_60_days sales_14_days
    sales_3_days trend quick_trend days_silent days_on_sale log_price price_against_cart
    log_order_size order_size_against_cart quantity_against_cart cart_size cart_sales
    cart_rarest cart_order_size cart_step cart_step_affinity ease ease_max sdne_mean sdne_max
    name_mean name_max category_share category_lift id_distance
    prior_share
    """.split()
)
_SHOPPER_FEATURES = tuple(
    """
    own_orders own_7_days own_30_days own_120_days own_share own_like_cart own_days_since
    own_orders_since own_overdue peers_share rebuy_rate cart_familiar shopper_orders
    shopper_order_size shopper_days_since shopper_variety history_is_fresh own_category own_name
    own_affinity
    """.split()
)
FEATURES = GUEST_FEATURES + _SHOPPER_FEATURES

feature = place_among(FEATURES)
"""A named feature's row."""
