"""Each source's share of a price window's quota."""

# Of a window's quota, the ANN search fills up to this share first, and best sellers the last.
ANN_SHARE, BEST_SELLER_SHARE = 3 / 8, 1 / 10


# Before those, a known shopper's habits fill up to this share.
HABIT_SHARE = 1 / 2
