"""Plain types and arithmetic: money, the catalog, promotions and rules."""
