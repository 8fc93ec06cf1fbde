"""From Shopify's JSON to products and orders. Ids are those that its CSV exports would give.

Webhooks have the fields of the older REST API. GraphQL's replies are first brought into that shape.
"""

import re
import time
from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from cartfill.domain.catalog import LONGEST_ID, ItemUpdate, Product
from cartfill.domain.orders import Order, OrderLine
from cartfill.platforms.shop_api import (
    Changes,
    country_or_none,
    stated,
    untaxed_share,
    visitor_among,
)

Json = dict[str, Any]
_DETAILED_VARIANTS = 100
_PICKUP = re.compile(r"(?i)pick.?up|click (and|&) collect|abhol|retrait|recogida|ritiro|afhal")


def product_of(product: Json, changed_at: float, is_whole: bool = True) -> Product:
    is_shown = (
        product.get("status", "active") == "active"
        and product.get("published_at", True)
        and not product.get("is_gift_card")
    )
    shared = stated(
        product_id=str(product["id"]),
        group_id=product.get("handle"),
        url=product.get("handle") and f"/products/{quote(product['handle'])}",
        category=product.get("product_type") or (product.get("category") or {}).get("name"),
        other_categories=product.get("collections"),
        tags=[tag.strip() for tag in (product.get("tags") or "").split(",") if tag.strip()],
        needs_choice=product.get("requires_selling_plan"),
        other_variant_ids=[],
        goes_with=product.get("complements"),
    )
    variants, option_names = [], [option["name"] for option in product.get("options", [])]
    pictures = {image["id"]: image["src"] for image in product.get("images", [])}
    for variant in product["variants"]:
        option = "" if variant.get("title") == "Default Title" else variant.get("title")
        name, stock = (
            " - ".join(filter(None, (product["title"], option))),
            variant.get("inventory_quantity"),
        )
        # Webhooks no longer say whether stock is tracked. Until the product is read again, it is.
        is_tracked = variant.get("inventory_management", True) and stock is not None
        is_counted = is_tracked and variant.get("inventory_policy") != "continue"
        fields = stated(
            item_id=(variant.get("sku") or name)[:LONGEST_ID],
            variant_id=str(variant["id"]),
            name=name,
            options={
                named: variant[f"option{at}"]
                for at, named in enumerate(option_names, 1)
                if option and variant.get(f"option{at}")
            }
            if option_names
            else None,
            image_url=pictures.get(variant.get("image_id"))
            or (product.get("image") or {}).get("src"),
            price=variant.get("price"),
            cost=variant.get("cost"),
            in_stock=bool(is_shown and not (is_counted and stock <= 0)),
            max_quantity=max(stock, 0) if is_counted else 0,
        )
        variants.append(ItemUpdate(**shared, **fields))
    if not (is_shown or is_whole):
        return Product(str(product["id"]), changed_at)
    return Product(str(product["id"]), changed_at, variants, is_whole, product["title"])


def order_of(order: Json) -> tuple[Order, list[tuple[str, str]]]:
    """A customer is their email, which exports and themes have too. Their number is an alias."""
    customer = order.get("customer") or {}
    number, email = str(customer.get("id") or ""), customer.get("email")
    # Units that were removed or refunded leave the lines, unless that would leave none.
    sold = order["line_items"]
    left = [it | {"quantity": it.get("current_quantity", it["quantity"])} for it in sold]
    kept = [line for line in left if line["quantity"]] or sold
    # `total_discounts` also holds those on shipping.
    subtotal = remaining = Decimal(order.get("subtotal_price") or _listed(sold))
    if _listed(kept) < _listed(sold):
        in_proportion = round(subtotal * _listed(kept) / _listed(sold), 2)
        remaining = Decimal(order.get("current_subtotal_price") or in_proportion)
    methods = order.get("shipping_lines", [])
    shipping = sum(map(_shipping_paid, methods), Decimal(0))
    paid_back = _paid_back(order) * untaxed_share(subtotal + shipping, order.get("total_price"))
    # What was paid back for the units that have left is not taken off a second time.
    refunded = max(paid_back - (subtotal - remaining), Decimal(0))
    currency, rate = _paid_in(order, subtotal)

    def as_paid(amount: Decimal | str) -> Decimal:
        return round(Decimal(amount) * rate, 8) if rate else Decimal(amount)

    lines = [
        OrderLine(
            item_id=(line.get("sku") or line["name"])[:LONGEST_ID],
            quantity=line["quantity"],
            unit_price=as_paid(line["price"]),
            variant_id=str(line.get("variant_id") or "") or None,
            name=line["name"],
        )
        for line in kept
    ]
    is_void = order.get("cancelled_at") or order.get("test")
    told = Order(
        source="shopify",
        order_id=order["name"],
        items=lines,
        status="cancelled" if is_void else order.get("financial_status"),
        ordered_at=datetime.fromisoformat(order["created_at"]),
        updated_at=datetime.fromisoformat(order["updated_at"]),
        customer_id=email or number or None,
        visitor_id=visitor_among(order.get("note_attributes", [])),
        currency=currency,
        rate=rate,
        country=country_or_none((order.get("shipping_address") or {}).get("country_code")),
        discount=as_paid(max(_listed(kept) - remaining, Decimal(0))),
        shipping=as_paid(shipping) if methods else None,
        pickup=_is_collected(order, shipping),
        refunded=round(as_paid(refunded), 6),
        refunded_shipping=round(as_paid(min(_shipping_refunded(order), refunded)), 6),
    )
    return told, [(number, email)] if number and email else []


def _listed(lines: list[Json]) -> Decimal:
    return sum((Decimal(line["price"]) * line["quantity"] for line in lines), Decimal(0))


def _paid_in(order: Json, subtotal: Decimal) -> tuple[str | None, Decimal | None]:
    """The shopper's currency, which tells the market, and the rate that gives back the shop's amounts."""
    shown = (order.get("subtotal_price_set") or {}).get("presentment_money")
    is_foreign = shown and shown["currency_code"] != order.get("currency")
    if shown and is_foreign and subtotal and (amount := Decimal(shown["amount"])):
        return shown["currency_code"], round(amount / subtotal, 12)
    return order.get("currency"), None


def _is_collected(order: Json, shipping: Decimal) -> bool:
    """A local pickup is named after its place, and a parcel may go to a "pickup point". So the address tells."""
    methods = order.get("shipping_lines", [])
    if not methods or "shipping_address" in order:
        return not (methods and (order["shipping_address"] or shipping))
    return all(_PICKUP.search(it.get("title") or "") for it in methods)


def _paid_back(order: Json) -> Decimal:
    amounts = (
        Decimal(paid["amount"])
        for refund in order.get("refunds", [])
        for paid in refund.get("transactions", [])
        if paid.get("kind", "refund") == "refund" and paid.get("status", "success") == "success"
    )
    return sum(amounts, Decimal(0))


def _shipping_refunded(order: Json) -> Decimal:
    total = Decimal(0)
    for refund in order.get("refunds", []):
        lines = [
            it["subtotal_amount_set"]["shop_money"]
            for it in refund.get("refund_shipping_lines", [])
        ]
        older = [
            it for it in refund.get("order_adjustments", []) if it["kind"] == "shipping_refund"
        ]
        total += sum(abs(Decimal(it["amount"])) for it in lines or older)
    return total


def _shipping_paid(line: Json) -> Decimal:
    taken_off = sum(Decimal(it["amount"]) for it in line.get("discount_allocations", []))
    price = Decimal(line["price"])
    return min(price - taken_off, Decimal(line.get("discounted_price", price)))


def webhook_changes(topic: str, payload: Json) -> Changes:
    if topic.startswith("orders/") and topic != "orders/delete":
        order, links = order_of(payload)
        return Changes(orders=[order], links=links)
    if topic == "products/delete":
        return Changes([Product(str(payload["id"]), time.time())])
    if not topic.startswith("products/"):
        return Changes()
    times = (it["updated_at"] for it in (payload, *payload["variants"]) if it.get("updated_at"))
    changed_at = max((datetime.fromisoformat(at).timestamp() for at in times), default=time.time())
    product = product_of(payload, changed_at, len(payload["variants"]) < _DETAILED_VARIANTS)
    is_sure = product.is_whole and all(variant.in_stock for variant in product.variants)
    needs_more = topic == "products/create" or not is_sure
    return Changes([product], to_read_again=product.product_id if needs_more else None)


def as_rest_product(node: Json) -> Json:
    def picture(media: Json | None) -> str | None:
        return (((media or {}).get("preview") or {}).get("image") or {}).get("url")

    variants, complements = node["variants"]["nodes"], (node["complements"] or {}).get("jsonValue")
    return {
        "id": _number(node),
        "title": node["title"],
        "handle": node["handle"],
        "status": node["status"].lower(),
        "published_at": node["publishedAt"],
        "is_gift_card": node["isGiftCard"],
        "requires_selling_plan": node["requiresSellingPlan"],
        "product_type": node["productType"],
        "category": node["category"],
        "collections": [collection["title"] for collection in node["collections"]["nodes"]],
        "tags": ",".join(node["tags"]),
        "image": {"src": picture(node["featuredMedia"])},
        "images": [
            {"id": it["id"], "src": picture(media)}
            for it in variants
            for media in it["media"]["nodes"]
        ],
        "options": variants[0]["selectedOptions"] if variants else [],
        "complements": [_number({"id": it}) for it in complements or ()],
        "variants": [
            {
                "id": _number(variant),
                "sku": variant["sku"],
                "image_id": variant["id"],
                **{
                    f"option{at}": it["value"]
                    for at, it in enumerate(variant["selectedOptions"], 1)
                },
                "title": variant["title"],
                "price": variant["price"],
                "cost": (variant["inventoryItem"]["unitCost"] or {}).get("amount"),
                "inventory_management": variant["inventoryItem"]["tracked"],
                "inventory_quantity": variant["inventoryQuantity"],
                "inventory_policy": variant["inventoryPolicy"].lower(),
            }
            for variant in variants
        ],
    }


def as_rest_order(node: Json) -> Json:
    def amount(record: Json, field: str) -> str:
        return record[field]["shopMoney"]["amount"]

    customer, method = node.get("customer") or {}, node["shippingLine"]
    address, subtotal = node["shippingAddress"], node["subtotalPriceSet"]
    shown = subtotal and subtotal["presentmentMoney"]
    returned = amount(node, "totalRefundedShippingSet")
    shipping = {
        "price": Decimal(amount(node, "currentShippingPriceSet")) + Decimal(returned),
    }
    refund = {
        "transactions": [{"amount": amount(node, "totalRefundedSet")}],
        "order_adjustments": [{"kind": "shipping_refund", "amount": returned}],
    }
    return {
        "name": node["name"],
        "test": node["test"],
        "created_at": node["createdAt"],
        "updated_at": node["updatedAt"],
        "cancelled_at": node["cancelledAt"],
        "financial_status": (node["displayFinancialStatus"] or "").lower() or None,
        "currency": node["currencyCode"],
        "note_attributes": node["customAttributes"],
        "subtotal_price": subtotal and amount(node, "subtotalPriceSet"),
        "subtotal_price_set": shown
        and {"presentment_money": shown | {"currency_code": shown["currencyCode"]}},
        "total_price": amount(node, "totalPriceSet"),
        "refunds": [refund],
        "current_subtotal_price": amount(node, "currentSubtotalPriceSet"),
        "shipping_lines": [shipping] if method else [],
        "shipping_address": address and {"country_code": address["countryCodeV2"]},
        "customer": {
            "id": _number(customer),
            "email": (customer.get("defaultEmailAddress") or {}).get("emailAddress"),
        },
        "line_items": [
            line
            | {
                "price": amount(line, "originalUnitPriceSet"),
                "variant_id": _number(line["variant"]),
                "current_quantity": line["currentQuantity"],
            }
            for line in node["lineItems"]["nodes"]
        ],
    }


def _number(node: Json | None) -> str | None:
    return node["id"].rpartition("/")[2] if node else None
