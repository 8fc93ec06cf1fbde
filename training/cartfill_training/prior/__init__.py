"""What a shop with few orders or none can know: a prior from its catalog, which its orders move."""
