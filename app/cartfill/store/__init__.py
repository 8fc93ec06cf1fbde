"""The store: immutable model folders, a pointer to the current one, and the live catalog."""
