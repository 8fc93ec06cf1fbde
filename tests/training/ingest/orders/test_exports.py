import pytest

from cartfill import CartfillError
from sales import LINES, MAY, assert_clean, table

LOST = ("503", "7", "Crème pot", 1, 9, MAY)


def test_shopify(inspect):
    header = ["Name", "Financial Status", "Currency", "Created at", "Cancelled at", "Notes"]
    rows, seen = (
        [header + [f"Lineitem {field}" for field in ("sku", "name", "quantity", "price")]],
        set(),
    )
    status = {"501": "pending", "502": "partially_refunded", "503": "refunded", "504": "paid"}
    for order, *line, placed in [*LINES, LOST, LOST, *[("504", *LOST[1:])] * 2]:
        first = [
            status[order],
            "EUR",
            f"{placed} +0200",
            placed if order == "504" else "",
            "Ring,\nthen wait",
        ]
        rows.append([f"#{order}", *([""] * 5 if order in seen else first), *line])
        seen.add(order)
    found = inspect(table(rows))
    assert_clean(found)
    assert (found["currency"], found["dropped"]) == ("EUR", {"cancelled": 2, "refunded": 2})


@pytest.mark.parametrize("is_packed", [True, False])
def test_woocommerce(inspect, is_packed):
    fields = ("name", "sku", "quantity", "total")
    columns = [f"Product Item {at} {field}" for at in (1, 2, 3) for field in fields]
    columns = ["line_item_1", "line_item_2", "line_item_3"] if is_packed else columns
    rows = {}
    for order, sku, name, quantity, price, placed in [*LINES, LOST]:
        row = rows.setdefault(
            order, [order, f"{placed:%d-%m-%Y}", "wc-failed" if order == "503" else "on-hold"]
        )
        values = (f"{name} | new", sku, quantity, quantity * price)
        row += (
            ["|".join(f"{key}:{value}" for key, value in zip(fields, values, strict=True))]
            if is_packed
            else values
        )
    assert_clean(inspect(table([["order_id", "order_date", "status", *columns], *rows.values()])))


def test_magento(inspect):
    rows = [
        "item_id order_id sku name qty_ordered price created_at parent_item_id qty_canceled qty_refunded".split()
    ]
    for at, (order, sku, name, quantity, price, placed) in enumerate(LINES):
        rows.append(
            [at + 1, order, sku, name, f"{quantity + 1}.0000", price, placed, "NULL", 0, "1.0000"]
        )
        rows.append([at + 50, order, sku, name, quantity, price, placed, at + 1, 0, 0])
    assert_clean(inspect(table([*rows, [99, *LOST, "", 1, 0]])))


def test_magentos_order_grid_says_what_to_export(inspect):
    with pytest.raises(CartfillError, match="sales_order_item"):
        inspect("ID,Purchase Point,Purchase Date,Status\n1,Web,2026-01-01,Complete\n")


def test_amazon_is_unquoted_and_states_line_totals(inspect):
    rows = [
        "amazon-order-id sku product-name quantity item-price purchase-date order-status".split()
    ]
    for order, sku, name, quantity, price, placed in [*LINES, LOST]:
        name = '"Open' if sku == "7" else name
        rows.append(
            [
                order,
                sku,
                name,
                quantity,
                price * quantity,
                placed,
                "Cancelled" if order == "503" else "Shipped",
            ]
        )
    assert_clean(inspect("\n".join("\t".join(map(str, row)) for row in rows), suffix=".txt"))


def test_taobao(inspect):
    rows = [
        f'="9000000000000{order}","{sku}","{quantity}","{price}",'
        f'"{"交易关闭" if order == "503" else "交易成功"}","null",'
        for order, sku, _, quantity, price, _ in [*LINES, LOST]
    ]
    assert_clean(
        inspect("\n".join(["订单编号,商家编码,购买数量,价格,订单状态,标题", *rows])),
        {"first_day": None},
    )


def test_any_other_columns_can_be_mapped(inspect):
    columns = {
        "order_id": "Bon",
        "item_id": "Vare",
        "quantity": "Antal",
        "unit_price": "Pris",
        "ordered_at": "Dag",
    }
    text = table([["Bon", "Vare", "Tekst", "Antal", "Pris", "Dag"], *LINES])
    with pytest.raises(CartfillError, match=r"orders\.columns\.order_id"):
        inspect(text)
    assert_clean(inspect(text, columns=columns))
