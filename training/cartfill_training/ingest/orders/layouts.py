"""The order exports that are recognised. The first layout that fits is used.

Beside the fields of the settings, a layout may name: `other_id` (for a line with no SKU), `option`
(added to the name), `time` (of a date without one), `product_id` (the platform's), `line_status`,
`cancelled_at`, `cancelled_units`, `refunded_units`, `parent` (set on a line that repeats its
parent's sale) and `kind` (the type of product or line).
"""

from dataclasses import dataclass

from cartfill_training.ingest.tables.layout import Layout, either


@dataclass(frozen=True, kw_only=True)
class OrderLayout(Layout):
    numbered: str | None = None
    """In an export with one row an order, the pattern of a line's headings: its number, then the
    field. With no field, the cell packs them all as `sku:A1|quantity:2`."""
    line_columns: Layout | None = None
    packed: str | None = None
    """Where the field `lines` holds all of an order's lines: the pattern between two, whose group
    starts the second. `line_columns` then has a pattern for each field."""
    has_order_rows: bool = False
    """A row that names no item sums up an order or the file."""
    date_order: str | None = None
    """Where the platform has only one."""
    note: str | None = None
    instead: str | None = None
    """Set for an export that cannot serve: what to export instead."""

    @property
    def platform(self) -> str | None:
        """As a logged order's `source` names it."""
        return (
            None
            if self.name in ("plain", ORDER_LOG.name)
            else self.name.split()[0].strip(",").lower()
        )


_ORDER_IDS = """orderid ordernumber orderno ordernr ordernum orderref orderreference ordercode
    incrementid invoiceno invoice invoiceid invoicenumber basketid cartid transactionid
    transactionno transactionnumber transaction receiptid receiptno receiptnumber billno
    salesordernumber salesorderid saleid order bestellnummer bestellnr auftragsnummer
    rechnungsnummer numerodecommande commande pedido numerodepedido 订单编号 订单号"""
ITEM_IDS = """sku itemsku productsku variantsku lineitemsku skuid skucode stockcode sellersku"""
OTHER_ITEM_IDS = """itemid productid itemcode productcode itemno itemnumber productno productnumber
    articleid articleno articlenumber artikelnummer artikelnr artnr partnumber reference
    codeproduit referencia asin ean upc gtin barcode 商家编码 商品编码 商品id"""
NAMES = """productname itemname lineitemname producttitle itemtitle articlename artikelname
    produktname bezeichnung artikel produit producto 商品名称 标题 name title product item
    itemdescription productdescription description"""
CATEGORIES = """category productcategory itemcategory categoryname categories producttype
    department kategorie warengruppe categorie categoria 类目 分类"""

_USUAL = {
    "order_id": _ORDER_IDS,
    "item_id": f"{ITEM_IDS} {OTHER_ITEM_IDS}",
    "name": NAMES,
    "category": CATEGORIES,
    "quantity": """quantity qty itemquantity productquantity productqty lineitemquantity quantityordered
        qtyordered orderquantity orderqty quantitypurchased quantitysold units unitssold menge
        anzahl quantite cantidad 数量 购买数量""",
    "unit_price": """unitprice priceeach priceperunit productunitprice itemprice productprice lineitemprice price
        saleprice sellingprice itemcost einzelpreis preis prixunitaire prix preciounitario precio
        单价 价格""",
    "line_total": """linetotal rowtotal lineamount itemtotal itemsubtotal linesubtotal
        extendedprice salesvalue totalprice sales revenue amount total gesamtpreis betrag 金额""",
    "ordered_at": """orderedat orderdate orderdatetime ordertime ordertimestamp invoicedate
        purchasedate purchasedat transactiondate transactiontimestamp saledate dateordered placedat
        ordercreatedat createdat datecreated created date datetime timestamp bestelldatum datum
        fecha 下单时间 订单创建时间 日期 time""",
    "time": "time ordertime uhrzeit heure hora",
    "variant_id": "variantid variationid",
    "updated_at": "updatedat lastupdated lastupdateddate modifiedat datemodified lastmodified",
    "status": """orderstatus status financialstatus paymentstatus bestellstatus statut etat estado
        stato 订单状态""",
    "line_status": "itemstatus linestatus paymentstatus financialstatus",
    "cancelled_at": "cancelledat canceledat refundedat cancelled canceled iscancelled iscanceled",
    "refunded_units": "qtyrefunded quantityrefunded refundedquantity",
    "currency": "currency currencycode ordercurrency ordercurrencycode wahrung devise moneda",
    "customer": """customerid customerno customernumber userid clientid householdid memberid
        membernumber customeremail email kundennummer customer customername""",
    "kind": "linetype orderitemtype lineitemtype",
}
_WOO_ORDER = {
    field: _USUAL[field] for field in ("order_id", "ordered_at", "updated_at", "status", "currency")
} | {
    "customer": "customerid customeruser customeruserid userid customeremail billingemail emailbilling"
}
_WOO_LINE = Layout(
    name="line",
    columns={
        "item_id": "sku",
        "name": "name",
        "quantity": "quantity qty",
        "line_total": "subtotal total",
        "variant_id": "variationid",
        "product_id": "productid id",
    },
)
_ANALYTICS_LINES = "products produkte produits productos prodottoi prodotti producten produtos"
_ANALYTICS_UNITS = """itemssold verkaufteartikel articlesvendus articulosvendidos articolivenduti
    verkochteartikelen itensvendidos"""

ORDER_LOG = OrderLayout(name="order log", signs="cartfilllog", columns=_USUAL)

ORDER_LAYOUTS = (
    ORDER_LOG,
    OrderLayout(
        name="Shopify",
        signs="name lineitemquantity lineitemname",
        columns={
            "order_id": "name",
            "item_id": "lineitemsku",
            "name": "lineitemname",
            "quantity": "lineitemquantity",
            "unit_price": "lineitemprice",
            "ordered_at": "createdat paidat",
            "status": "financialstatus",
            "line_status": "lineitemfulfillmentstatus",
            "cancelled_at": "cancelledat",
            "customer": "email",
            "currency": "currency",
        },
    ),
    OrderLayout(
        name="WooCommerce, lines in columns",
        signs="productitem1name",
        columns=_WOO_ORDER,
        numbered=r"productitem(\d+)(\w+)",
        line_columns=_WOO_LINE,
    ),
    OrderLayout(
        name="WooCommerce",
        signs="lineitem1",
        columns=_WOO_ORDER,
        numbered=r"lineitem(\d+)()",
        line_columns=_WOO_LINE,
    ),
    OrderLayout(
        name="WooCommerce, lines in columns",
        signs="item1name",
        columns=_WOO_ORDER,
        numbered=r"item(\d+)(\w+)",
        line_columns=_WOO_LINE,
    ),
    OrderLayout(
        name="WooCommerce REST orders",
        signs="orderid productid variationid subtotal lineitems",
        columns=_WOO_ORDER
        | {
            **_WOO_LINE.columns,
            "product_id": "productid",
            "ordered_at": "datecreated",
        },
    ),
    OrderLayout(
        name="WooCommerce Analytics",
        signs=f"{either(_ANALYTICS_LINES)} {either(_ANALYTICS_UNITS)}",
        columns={
            "order_id": f"{_ORDER_IDS} bestellung ncommande commanden ordine ordinen bestelling npedido",
            "ordered_at": "date datum fecha data",
            "status": _USUAL["status"],
            "lines": _ANALYTICS_LINES,
        },
        packed=r", (-?\d[\d.,]*\s?×)",
        line_columns=Layout(name="line", columns={"quantity": r"^(\S+?)\s?×", "name": "× ?(.*)"}),
    ),
    OrderLayout(
        name="BigCommerce",
        signs="orderid productdetails",
        columns=_WOO_ORDER | {"customer": "customerid", "lines": "productdetails"},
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
        columns=_USUAL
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
        columns=_USUAL | {"unit_price": "", "line_total": "itemprice", "customer": "buyeremail"},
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
    OrderLayout(name="plain", columns=_USUAL),
)
