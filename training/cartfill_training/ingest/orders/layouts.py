"""The order exports that are recognised. The first layout that fits is used."""

from cartfill.domain.headings import USUAL
from cartfill.domain.layouts import Layout, OrderLayout
from cartfill.platforms import PLATFORMS

ORDER_LOG = OrderLayout(name="order log", signs="cartfilllog", columns=USUAL)

ORDER_LAYOUTS = (
    ORDER_LOG,
    *(layout for platform in PLATFORMS.values() for layout in platform.order_layouts),
    OrderLayout(
        name="BigCommerce",
        signs="orderid productdetails",
        columns={
            field: USUAL[field]
            for field in ("order_id", "ordered_at", "updated_at", "status", "currency")
        }
        | {"customer": "customerid", "lines": "productdetails"},
        packed=r"\|\s*(Product ID:)",
        line_columns=Layout(
            name="line",
            columns={
                field: rf"Product {label}: ?(.*?)(?:, Product [A-Z][\w ]*:|$)"
                for field, label in {
                    "item_id": "SKU",
                    "other_id": "ID",
                    "name": "Name",
                    "quantity": "Qty",
                    "unit_price": "Unit Price",
                }.items()
            },
        ),
    ),
    OrderLayout(
        name="eBay",
        signs="salesrecordnumber itemtitle",
        columns={
            "order_id": "ordernumber salesrecordnumber",
            "item_id": "customlabel customlabelsku",
            "other_id": "itemnumber",
            "name": "itemtitle",
            "quantity": "quantity",
            "unit_price": "soldfor saleprice",
            "ordered_at": "saledate",
            "customer": "buyerusername userid",
        },
        has_order_rows=True,
    ),
    OrderLayout(
        name="Etsy",
        signs="listingid itemname orderid",
        columns={
            "order_id": "orderid",
            "item_id": "sku",
            "other_id": "listingid",
            "name": "itemname",
            "quantity": "quantity",
            "unit_price": "price",
            "ordered_at": "saledate",
            "currency": "currency",
        },
        date_order="month_first",
    ),
    OrderLayout(
        name="Etsy order list",
        signs="saledate orderid numberofitems",
        columns={"order_id": "orderid", "ordered_at": "saledate"},
        instead='download the CSV type "Order Items"',
    ),
    OrderLayout(
        name="Square",
        signs="pricepointname transactionid",
        columns={
            "order_id": "transactionid",
            "item_id": "sku",
            "name": "item",
            "option": "pricepointname",
            "category": "category",
            "quantity": "qty",
            "line_total": "grosssales productsales",
            "ordered_at": "date",
            "time": "time",
            "customer": "customerid",
        },
    ),
    OrderLayout(
        name="Magento order items",
        signs="qtyordered sku",
        columns=USUAL
        | {
            "item_id": "sku",
            "category": "category",
            "cancelled_units": "qtycanceled",
            "parent": "parentitemid",
            "kind": "producttype",
            "unit_price": "basepriceincltax baseprice priceincltax price",
            "line_total": "baserowtotalincltax baserowtotal rowtotalincltax rowtotal",
            "currency": "basecurrencycode ordercurrencycode",
        },
        note="Magento has prices with and without tax, in the base and the shopper's currency",
    ),
    OrderLayout(
        name="Magento order grid",
        signs="purchasepoint purchasedate",
        columns={"order_id": "id", "ordered_at": "purchasedate", "status": "status"},
        instead="export the sales_order_item table, which has a row for each item",
    ),
    OrderLayout(
        name="Amazon order report",
        signs="amazonorderid sku",
        columns={
            "order_id": "amazonorderid",
            "item_id": "sku",
            "other_id": "asin",
            "name": "productname title",
            "quantity": "quantity quantitypurchased quantityshipped",
            "line_total": "itemprice",
            "customer": "buyeremail",
            "ordered_at": "purchasedate",
            "updated_at": "lastupdateddate",
            "status": "orderstatus",
            "line_status": "itemstatus",
            "currency": "currency",
        },
    ),
    OrderLayout(
        name="Amazon order report",
        signs="orderitemid quantitypurchased itemprice",
        columns=USUAL | {"unit_price": "", "line_total": "itemprice", "customer": "buyeremail"},
    ),
    OrderLayout(
        name="Taobao item list",
        signs="购买数量 订单状态",
        columns={
            "order_id": "主订单编号 订单编号",
            "item_id": "商家编码",
            "other_id": "外部系统编号",
            "name": "标题 商品标题",
            "quantity": "购买数量",
            "unit_price": "价格 商品价格",
            "ordered_at": "订单创建时间",
            "status": "订单状态",
            "line_status": "退款状态",
            "customer": "买家id 买家会员名",
        },
    ),
    OrderLayout(name="plain", columns=USUAL),
)
