"""From Shopify's JSON to products and orders. Ids are those that its CSV exports would give.

Webhooks have the fields of the older REST API. GraphQL's replies are first brought into that shape.
"""

import time
from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from cartfill.domain.catalog import LONGEST_ID, ItemUpdate, Product
from cartfill.domain.orders import Order, OrderLine
from cartfill.platforms.shop_api import Changes, stated, visitor_among, with_refund

Json = dict[str, Any]
_DETAILED_VARIANTS = 100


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
        image_url=(product.get("image") or {}).get("src"),
        needs_choice=product.get("requires_selling_plan"),
        other_variant_ids=[],
    )
    variants = []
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
    lines = [
        OrderLine(
            item_id=(line.get("sku") or line["name"])[:LONGEST_ID],
            quantity=line["quantity"],
            unit_price=line["price"],
            variant_id=str(line.get("variant_id") or "") or None,
            name=line["name"],
        )
        for line in order["line_items"]
    ]
    paid_back = (
        Decimal(paid["amount"])
        for refund in order.get("refunds", [])
        for paid in refund.get("transactions", [])
        if paid.get("kind", "refund") == "refund" and paid.get("status", "success") == "success"
    )
    shipping = list(map(_shipping_paid, order.get("shipping_lines", [])))
    # `total_discounts` also holds those on shipping.
    listed = sum(Decimal(line["price"]) * line["quantity"] for line in order["line_items"])
    subtotal = order.get("subtotal_price")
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
        discount=None if subtotal is None else max(listed - Decimal(subtotal), Decimal(0)),
        shipping=sum(shipping, Decimal(0)) if shipping else None,
    )
    told = with_refund(told, sum(paid_back, Decimal(0)), order.get("total_price"))
    return told, [(number, email)] if number and email else []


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
    picture = ((node["featuredMedia"] or {}).get("preview") or {}).get("image") or {}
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
        "image": {"src": picture.get("url")},
        "variants": [
            {
                "id": _number(variant),
                "sku": variant["sku"],
                "title": variant["title"],
                "price": variant["price"],
                "cost": (variant["inventoryItem"]["unitCost"] or {}).get("amount"),
                "inventory_management": variant["inventoryItem"]["tracked"],
                "inventory_quantity": variant["inventoryQuantity"],
                "inventory_policy": variant["inventoryPolicy"].lower(),
            }
            for variant in node["variants"]["nodes"]
        ],
    }


def as_rest_order(node: Json) -> Json:
    def amount(record: Json, field: str) -> str:
        return record[field]["shopMoney"]["amount"]

    customer, shipping = node.get("customer") or {}, amount(node, "currentShippingPriceSet")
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
        "refunds": [{"transactions": [{"amount": amount(node, "totalRefundedSet")}]}],
        "shipping_lines": [{"price": shipping}] if node["requiresShipping"] else [],
        "customer": {
            "id": _number(customer),
            "email": (customer.get("defaultEmailAddress") or {}).get("emailAddress"),
        },
        "line_items": [
            line
            | {
                "price": amount(line, "originalUnitPriceSet"),
                "variant_id": _number(line["variant"]),
            }
            for line in node["lineItems"]["nodes"]
        ],
    }


def _number(node: Json | None) -> str | None:
    return node["id"].rpartition("/")[2] if node else None
