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
from cartfill.platforms.shop_api import Changes, country_or_none, stated, visitor_among, with_refund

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
            or None,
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
    lines = [
        OrderLine(
            item_id=(line.get("sku") or line["name"])[:LONGEST_ID],
            quantity=line["quantity"],
            unit_price=line["price"],
            variant_id=str(line.get("variant_id") or "") or None,
            name=line["name"],
        )
        for line in kept
    ]
    paid_back = (
        Decimal(paid["amount"])
        for refund in order.get("refunds", [])
        for paid in refund.get("transactions", [])
        if paid.get("kind", "refund") == "refund" and paid.get("status", "success") == "success"
    )
    shipping = list(map(_shipping_paid, order.get("shipping_lines", [])))
    # `total_discounts` also holds those on shipping.
    subtotal = Decimal(order.get("subtotal_price") or _listed(sold))
    remaining = subtotal * _listed(kept) / (_listed(sold) or 1)
    if _listed(kept) < _listed(sold):
        remaining = Decimal(order.get("current_subtotal_price") or round(remaining, 2))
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
        currency=order.get("currency"),
        discount=max(_listed(kept) - round(remaining, 8), Decimal(0)),
        pickup=not shipping or all(map(_is_pickup, order["shipping_lines"])),
        country=country_or_none((order.get("shipping_address") or {}).get("country_code")),
        shipping=sum(shipping, Decimal(0)) if shipping else None,
    )
    whole = told.model_copy(
        update={"items": [OrderLine(item_id="all", unit_price=subtotal)], "discount": None}
    )
    refunded = (
        with_refund(whole, sum(paid_back, Decimal(0)), order.get("total_price")).refunded or 0
    )
    # What was paid back for the units that have left is not taken off a second time.
    refunded = max(refunded - (subtotal - round(remaining, 8)), Decimal(0))
    told = told.model_copy(
        update={"refunded": refunded, "refunded_shipping": min(_shipping_refunded(order), refunded)}
    )
    return told, [(number, email)] if number and email else []


def _listed(lines: list[Json]) -> Decimal:
    return sum((Decimal(line["price"]) * line["quantity"] for line in lines), Decimal(0))


def _is_pickup(line: Json) -> bool:
    labels = (line.get(field) or "" for field in ("delivery_category", "code", "title"))
    return any(map(_PICKUP.search, labels))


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

    customer, method = node.get("customer") or {}, node["shippingLine"] or {}
    returned = amount(node, "totalRefundedShippingSet")
    shipping = {
        "price": Decimal(amount(node, "currentShippingPriceSet")) + Decimal(returned),
        "delivery_category": method.get("deliveryCategory"),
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
        "subtotal_price": node["subtotalPriceSet"] and amount(node, "subtotalPriceSet"),
        "total_price": amount(node, "totalPriceSet"),
        "refunds": [refund],
        "current_subtotal_price": amount(node, "currentSubtotalPriceSet"),
        "shipping_lines": [method | shipping] if node["requiresShipping"] else [],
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
