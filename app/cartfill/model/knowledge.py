"""Saying how much a model knows."""


def knowledge(orders: int) -> str:
    counted = f"{orders:,} order{'s' * (orders != 1)}"
    if not orders:
        return "No orders yet: suggestions come from your catalog's categories, names and prices."
    if orders < 100:
        return f"{counted}: mostly best sellers and your categories."
    if orders < 2000:
        return f"{counted}: best sellers, your categories, and the pairs that sell most."
    return f"{counted}: mostly what your shoppers buy together."
