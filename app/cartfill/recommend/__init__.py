"""From a cart to suggestions. Training calls the same candidate and feature code."""
