"""From WooCommerce's JSON to products and orders. Ids are those that its CSV export would give."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from html import unescape
from typing import Any

from pydantic import TypeAdapter

from cartfill.domain.catalog import LONGEST_ID, ItemUpdate, Product
from cartfill.domain.money import Rate
from cartfill.domain.orders import Order, OrderLine
from cartfill.platforms.shop_api import (
    MALFORMED,
    Changes,
    country_or_none,
    stated,
    untaxed_share,
    visitor_among,
)

Json = dict[str, Any]
SOURCE = "woocommerce"
# Where our plugin and the usual currency plugins note an order's rate.
_RATE_FIELDS = ("_cartfill_rate", "_wcpay_multi_currency_order_exchange_rate", "_woocs_order_rate")
# A carrier's "pickup point" is shipped to.
_PICKUPS = ("local_pickup", "legacy_local_pickup", "pickup_location")
_as_rate: TypeAdapter[Decimal] = TypeAdapter(Rate)


def has_variations(product: Json) -> bool:
    return product.get("type", "").startswith("variable")


def product_of(product: Json, variations: Sequence[Json], changed_at: float) -> Product:
    name, categories = unescape(product["name"]), _names(product.get("categories", []))
    shared = stated(
        product_id=str(product["id"]),
        category=next(iter(categories), None),
        other_categories=categories[1:],
        tags=_names(product.get("tags", [])),
        goes_with=list(map(str, product.get("cross_sell_ids", []))),
        upgrades=list(map(str, product.get("upsell_ids", []))),
        total_sales=max(int(product.get("total_sales") or 0), 0),
    )
    varied = [it for it in product.get("attributes", []) if it.get("variation")]
    variants = []
    for variant in variations if has_variations(product) else [product]:
        is_variation = variant is not product
        chosen = variant["attributes"] if is_variation else []
        options = {unescape(it["name"]): unescape(it["option"]) for it in chosen if it["option"]}
        title = " - ".join(filter(None, (name, ", ".join(options.values()))))
        # A variation with no SKU shows its parent's.
        sku = (
            "" if is_variation and variant.get("sku") == product.get("sku") else variant.get("sku")
        )
        pictures = [variant.get("image"), *product.get("images", [])]
        fields = _offer(variant, product) | stated(
            item_id=(sku or title or f"id:{variant['id']}")[:LONGEST_ID],
            name=title,
            options=options,
            other_variant_ids=_translations(variant),
            group_id=(product.get("sku") or f"id:{product['id']}") if is_variation else None,
            image_url=next((picture["src"] for picture in pictures if picture), None),
            url=variant.get("permalink"),
            needs_choice=(is_variation and len(options) < len(varied))
            or product.get("type", "simple") not in ("simple", "variable"),
        )
        variants.append(ItemUpdate(**shared, **fields))
    return Product(
        str(product["id"]), changed_at, variants, name=name, translations=_translations(product)
    )


def order_of(order: Json) -> Order:
    def amount(record: Json, field: str, tax: str) -> Decimal:
        """As the catalog's prices are: with tax only if they are entered so."""
        parts = (field, tax) if order.get("prices_include_tax") else (field,)
        return max(sum((Decimal(record.get(part) or 0) for part in parts), Decimal(0)), Decimal(0))

    lines = [
        OrderLine(
            item_id=(line.get("sku") or unescape(line["name"]) or "unnamed")[:LONGEST_ID],
            quantity=line["quantity"],
            # Its `price` is after coupons.
            unit_price=round(
                amount(line, "subtotal", "subtotal_tax") / Decimal(line["quantity"]), 6
            ),
            variant_id=str(line.get("variation_id") or line.get("product_id") or "") or None,
            name=unescape(line["name"]) or None,
        )
        for line in order["line_items"]
        if line["quantity"] > 0
    ]
    methods, address = order.get("shipping_lines", []), order.get("shipping") or {}
    discount = amount(order, "discount_total", "discount_tax")
    shipping = amount(order, "shipping_total", "shipping_tax")
    goods = sum(Decimal(it.unit_price or 0) * Decimal(str(it.quantity)) for it in lines) - discount
    share = untaxed_share(goods + shipping, order.get("total"))
    paid_back = sum((abs(Decimal(it["total"])) for it in order.get("refunds", [])), Decimal(0))
    for_shipping = _shipping_refunded(order)
    return Order(
        source=SOURCE,
        order_id=str(order["id"]),
        items=lines,
        status=order["status"],
        ordered_at=_time(order.get("date_created_gmt")),
        updated_at=_time(order.get("date_modified_gmt")),
        # Anyone can type any billing email, so a guest stays a guest.
        customer_id=str(order.get("customer_id") or "") or None,
        visitor_id=visitor_among(order.get("meta_data", [])),
        currency=order.get("currency"),
        rate=_rate(order),
        country=country_or_none(
            address.get("country") or (order.get("billing") or {}).get("country")
        ),
        discount=discount,
        shipping=shipping if methods else None,
        pickup=all(it.get("method_id", "").startswith(_PICKUPS) for it in methods),
        refunded=round(paid_back * share, 8),
        refunded_shipping=for_shipping and round(for_shipping * share, 8),
    )


def _shipping_refunded(order: Json) -> Decimal | None:
    """With its tax. A webhook gives only each refund's total, which may be just the shipping's."""
    paid = Decimal(order.get("shipping_total") or 0) + Decimal(order.get("shipping_tax") or 0)
    refunds = order.get("refunds", [])
    if any("shipping_lines" in refund for refund in refunds):
        lines = (line for refund in refunds for line in refund.get("shipping_lines", []))
        return sum(
            (abs(Decimal(it["total"]) + Decimal(it.get("total_tax") or 0)) for it in lines),
            Decimal(0),
        )
    return paid if any(abs(Decimal(refund["total"])) == paid for refund in refunds) else None


def _rate(order: Json) -> Decimal | None:
    for field in order.get("meta_data", []):
        if field.get("key") in _RATE_FIELDS:
            with suppress(*MALFORMED):
                return _as_rate.validate_python(field["value"])
    return None


def _translations(record: Json) -> list[str]:
    """WPML and Polylang give each language's id."""
    ids = dict(record.get("translations") or {}).values()
    return sorted({str(it) for it in ids if str(it).isdecimal()} - {str(record["id"])})


def webhook_changes(topic: str, payload: Json) -> Changes:
    record_id = str(payload["id"])
    if topic == "order.deleted":
        return Changes(
            orders=[Order(source=SOURCE, order_id=record_id, items=[], status="deleted")]
        )
    if topic.startswith("order."):
        return Changes(orders=[order_of(payload)])
    if topic == "product.deleted":
        # The id may be a variation's.
        sold_out = ItemUpdate(item_id=f"id:{record_id}", variant_id=record_id, in_stock=False)
        now = time.time()
        return Changes([Product(record_id, now), Product("", now, [sold_out], is_whole=False)])
    if not topic.startswith("product."):
        return Changes()
    changed_at = (_time(payload.get("date_modified_gmt")) or datetime.now(UTC)).timestamp()
    if payload.get("type") == "variation":
        parent_id, offer = str(payload["parent_id"]), _offer(payload, payload)
        # Only its parent knows whether it is hidden, or sold individually.
        offer = {name: offer[name] for name in offer if name != "in_stock" or not offer[name]}
        update = ItemUpdate(item_id=f"id:{record_id}", **offer)
        return Changes([Product(parent_id, changed_at, [update], False)], to_read_again=parent_id)
    if has_variations(payload) and _is_shown(payload) and _is_in_stock(payload):
        return Changes(to_read_again=record_id)
    return Changes([product_of(payload, [], changed_at)])


def _offer(variant: Json, product: Json) -> Json:
    is_counted = variant.get("manage_stock") and not variant.get("backorders_allowed")
    holder = product if variant.get("manage_stock") == "parent" else variant
    stock = max(int(holder.get("stock_quantity") or 0), 0) if is_counted else 0
    is_offered = _is_shown(product) and _is_shown(variant) and variant.get("purchasable", True)
    cost = (variant.get("cost_of_goods_sold") or {}).get("total_value")
    return stated(
        variant_id=str(variant["id"]),
        price=variant.get("price"),
        cost=cost or None,
        in_stock=bool(is_offered and variant.get("price") != "" and _is_in_stock(variant)),
        max_quantity=1 if product.get("sold_individually") else stock,
    )


def _is_in_stock(record: Json) -> bool:
    return record.get("stock_status") != "outofstock"


def _is_shown(record: Json) -> bool:
    return (
        record.get("status", "publish") == "publish"
        and record.get("catalog_visibility") != "hidden"
        and record.get("type") not in ("grouped", "external")
        and not record.get("post_password")
    )


def _names(terms: Sequence[Json]) -> list[str]:
    return [unescape(term["name"]) for term in terms if term["name"]]


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else None
