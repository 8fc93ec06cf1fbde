"""SDNE's use in a shop: side inputs, and the two-tower cart encoder on top of it."""
