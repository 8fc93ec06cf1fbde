"""An invented WooCommerce shop, and seeded carts for it. Both the real shop and its mock follow this."""

import math
import random
from typing import NamedTuple

# Whether prices are entered with tax, and whether they are shown with it.
TAX_MODES = {
    "no tax": None,
    "net, shown net": (False, False),
    "net, shown gross": (False, True),
    "gross, shown net": (True, False),
    "gross, shown gross": (True, True),
}
BASE = "US"
RATES = {"US": (8.25, 4), "DE": (19, 7), "FR": (20, 5.5), "CA": (5, 5)}
FREE_SHIPPING = {
    "US": {"requires": "min_amount", "min_amount": "60", "ignore_discounts": "no"},
    "DE": {"requires": "either", "min_amount": "75", "ignore_discounts": "yes"},
    "CA": {"requires": "both", "min_amount": "50", "ignore_discounts": "no"},
    "FR": None,
}
# As in woocommerce_extras.php: each one's rate, symbol and decimals.
CURRENCIES = {"USD": (1, "$", 2), "EUR": (0.9137, "€", 2), "JPY": (151.37, "¥", 0)}
COUPONS = {
    "fifth": {"discount_type": "percent", "amount": "20"},
    "five": {"discount_type": "fixed_cart", "amount": "5"},
    "teas": {"discount_type": "percent", "amount": "15", "only": "Tea"},
    "ship": {"discount_type": "fixed_cart", "amount": "0", "free_shipping": True},
}
_PRICES = "1.95 2.49 3.33 4.10 5.55 6.80 7.99 9.15 10.50 12.25 14.00 16.00 16.67 18.90 21.00 24.50 28.00 33.33 39.00 47.00 55.00 66.00 79.00"
PRODUCTS = [
    {"name": f"{'Tea' if at % 3 else 'Geschirrhandtuchhalter &'} {at}", "regular_price": price}
    | {"sku": f"cf-{at}" if at % 4 else "", "tax_class": "reduced-rate" if at % 3 else ""}
    for at, price in enumerate(_PRICES.split())
] + [
    {"name": "Recipe download", "regular_price": "19.00", "virtual": True},
    {"name": "Signed print", "regular_price": "11.00", "sold_individually": True},
    {"name": "Last jars", "regular_price": "8.00", "manage_stock": True, "stock_quantity": 2},
    {"name": "Members' blend", "regular_price": "13.00", "post_password": "secret"},
    {"name": "Unpriced tin", "regular_price": ""},
    {"name": "Tee - S", "regular_price": "15.00", "size": "S"},
    {"name": "Tee - M", "regular_price": "17.50", "size": "M"},
    {"name": "Cap", "regular_price": "12.00", "size": ""},
    {"name": "Oil - 500 ml", "regular_price": "8.50", "size": "500 ml"},
    {"name": "Oil - 3 l", "regular_price": "39.00", "size": "3 l"},
]
SIZES = {"Tee": ["S", "M"], "Cap": ["S", "M"], "Oil": ["500 ml", "3 l"]}
NOT_SOLD = ("Members' blend", "Unpriced tin")
# The cap's one variation is for any size, so its id is not enough.
NEVER_ADDED = (*NOT_SOLD, "Cap")


class Case(NamedTuple):
    lines: dict[str, int]
    country: str = "US"
    coupon: str | None = None
    cart: str = "block"
    currency: str = "USD"


def cases(tax_mode, count=40):
    draw = random.Random(tax_mode)
    names = [product["name"] for product in PRODUCTS if product["name"] not in NEVER_ADDED]
    names = names[:19] + names[23:]
    for at in range(count):
        chosen = draw.sample(names, draw.randint(1, 3)) if at % 13 else ["Recipe download"]
        lines = {name: 1 if name == "Signed print" else draw.randint(1, 2) for name in chosen}
        country = draw.choice(["US", "US", "US", "DE", "DE", "CA", "FR"])
        coupon = draw.choice([None, None, "fifth", "fifth", "five", "teas", "ship"])
        if coupon == "teas" and not any(name.startswith("Tea") for name in lines):
            coupon = None
        yield Case(lines, country, coupon, ("block", "classic")[at % 2])


def threshold_of(case):
    """What the cart must reach for free shipping: 0 if it has it anyway, None if it cannot."""
    method = FREE_SHIPPING[case.country]
    if not method or set(case.lines) == {"Recipe download"}:
        return None
    if method["requires"] == "both" and case.coupon != "ship":
        return None
    if (method["requires"], case.coupon) == ("either", "ship"):
        return 0
    rate, _, digits = CURRENCIES[case.currency]
    return math.ceil(float(method["min_amount"]) * rate * 10**digits) / 10**digits
