"""The weighted item graph and the walks over it."""
