"""Measuring a recipe on orders that it has not seen."""
