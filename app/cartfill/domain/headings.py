"""The headings that exports commonly give each field, as `layouts.plain` writes them."""

ORDER_IDS = """orderid ordernumber orderno ordernr ordernum orderref orderreference ordercode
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


USUAL = {
    "order_id": ORDER_IDS,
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
    "option": """varianttitle variantname variant variation variante productvarianttitle options
        size grosse taille talla taglia maat tamanho""",
    "colour": "color colour farbe couleur colore kleur cor",
    "is_shipped": "requiresshipping lineitemrequiresshipping",
    "rate": "exchangerate currencyrate cartfillrate",
    "kind": "linetype orderitemtype lineitemtype",
}
