"""Telling postage, fees, gift cards and adjustments from products, by their words.

A name must be about the charge itself. One that merely holds such a word, as a carriage clock or
a shipping box does, is a product.
"""

import re
from typing import Literal

Verdict = Literal["product", "suspect", "not_a_product"]

_ALWAYS_CHARGES = set(
    """fee fees postage commission surcharge adjustment adjustments gratuity versandkosten
    gebühr zuschlag gutschein geschenkgutschein verzendkosten 运费 邮费 补差价 补邮费""".split()
)
_CHARGES = _ALWAYS_CHARGES | set(
    """shipping delivery carriage freight courier handling packing charge charges discount
    discounts coupon voucher rebate refund adjust debt manual samples tip donation tax vat gst duty
    duties insurance rounding deposit payment credit versand porto verpackung rabatt pfand livraison frais remise
    envío envio descuento""".split()
)
_QUALIFIERS = set(
    """und and of on for to the de p standard express expedited priority economy free flat rate next
    same day overnight ground international domestic local home extra additional special tracked
    first second class st nd upgrade cost costs service services protection bank card cash cod
    order item sales store import customs bad price balance promo promotional code member staff
    loyalty dhl ups usps fedex dpd gls uk eu us port misc custom amount late small""".split()
)
_GIFT_CARD = re.compile(r"\b(e ?)?gift ?(card|voucher|certificate)s?\b|\bcarte cadeau\b|礼品卡")
_HOLDS_ONE = re.compile(r"\b(holder|box|envelope|wallet|tin|sleeve|case|pouch|bag|set|pack)s?\b")
# What checkout apps add, as its name alone shows.
_ADD_ON = re.compile(
    r"\b(shipping|shipment|package|parcel|order|delivery|checkout|transit)"
    r" (protect|protection|insurance|guarantee|assurance)\b"
    r"|\b(free|paid|unlimited|prepaid) (unlimited )?returns\b|\breturns? (protection|coverage)\b"
    r"|\bcarbon (offset|neutral (order|shipping|delivery))\b"
    r"|\b(versand|paket|transport)(schutz|versicherung)\b|\bverzendverzekering\b"
    r"|\b(assurance|protection) (de |du )?(livraison|colis)\b|\b(seguro|protección) de envío\b"
)
# Words that goods have too. They count only for what is sold as an add-on is.
_SERVICE = re.compile(
    r"\b(protection|protect|insurance|insured|coverage|returns?|exchanges|worry free|checkout|tips?"
    r"|trinkgeld|pourboire|propina|fooi|mancia|gorjeta|donation|round up|offset"
    r"|(priority|rush) (processing|handling|my order|order)|skip the line)\b"
)
_GOODS = re.compile(
    r"\b(pdf|e ?book|\w*book|guide|course|\w*class|template|pattern|download|printable|digital|mp|video"
    r"|software|licen[cs]e|checklist|\w*sheets?|planner|tracker|album|e ?card|plugin|app|webinar"
    r"|film|foam|wrap|tape|stickers?|labels?|box|bag|case|spell|meditation)\b"
)
_KINDS = {"shipping", "fee", "tax", "coupon", "discount", "giftcard", "tip", "adjustment"}


def judge(
    item_id: str,
    name: str | None,
    kind: str | None,
    category: str | None = None,
    most_units: float = 1,
    is_shipped: bool | None = None,
    is_sideline: bool = False,
) -> Verdict:
    """`is_sideline`: it is never bought alone, and is a small part of its orders."""
    if "".join(_words(kind or "")) in _KINDS:
        return "not_a_product"
    # A code says little next to a name, and one with figures says nothing.
    words = _words(name or ("" if re.search(r"\d", item_id) else item_id))
    text = " ".join(words)
    if text == "custom amount":  # What a till calls a sum typed in by hand.
        return "not_a_product"
    if _GIFT_CARD.search(text):
        return "suspect" if _HOLDS_ONE.search(text) else "not_a_product"
    may_be_add_on = not _GOODS.search(text)
    # Some apps mark theirs as shipped, so that it shows on the packing slip.
    if may_be_add_on and _ADD_ON.search(text) and (is_sideline or not is_shipped):
        return "not_a_product"
    is_sold_as_one = may_be_add_on and is_sideline and is_shipped is False
    if is_sold_as_one and _SERVICE.search(text):
        return "not_a_product"
    if not _CHARGES.intersection(words):
        return "suspect" if is_sold_as_one else "product"
    # German for postage, and a wine. Postage is charged once, and stands on no shelf.
    if words == ["porto"] and (
        most_units > 1 or (category and _CHARGES.isdisjoint(_words(category)))
    ):
        return "suspect"
    if words[-1] in _ALWAYS_CHARGES and len(words) <= 4:
        return "not_a_product"
    # "Shipping (Royal Mail)" and "Discount: SPRING" are judged by their first part.
    for part in (words, _words(re.split(r"[(:]", name or "")[0])):
        if _CHARGES.intersection(part) and all(
            word in _CHARGES or word in _QUALIFIERS for word in part
        ):
            return "not_a_product"
    # A charge's word at the start mostly describes goods, as in "Duty Shorts".
    is_doubtful = words[-1] in _CHARGES or (words[0] in _CHARGES and is_shipped is None)
    is_doubtful |= is_sold_as_one
    return "suspect" if is_doubtful and not is_shipped else "product"


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())
