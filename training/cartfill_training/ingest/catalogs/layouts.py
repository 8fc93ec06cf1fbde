"""The product exports that are recognised. The first layout that fits is used."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cartfill_training.ingest.catalogs import products
from cartfill_training.ingest.catalogs.products import ATTRIBUTES, Row
from cartfill_training.ingest.orders.layouts import CATEGORIES, ITEM_IDS, NAMES, OTHER_ITEM_IDS
from cartfill_training.ingest.tables.layout import Layout, either


@dataclass(frozen=True, kw_only=True)
class CatalogLayout(Layout):
    items: Callable[[list[Row]], Iterator[Row]] = products.plain
    merges_repeats: bool = False
    """The platform lets variants share a SKU or a name."""


_SHOPIFY = {
    "item_id": "variantsku sku",
    "price": "variantprice price",
    "name": "title",
    "category": "type",
    "taxonomy": "productcategory",
    "group_id": "handle urlhandle",
    "image_url": "imagesrc productimageurl",
    "variant_image": "variantimage variantimageurl",
    "variant_id": "variantid",
    "product_id": "id",
    "tags": "tags",
    "cost": "costperitem variantcost",
    "in_stock": "variantinventoryqty inventoryquantity",
    "tracker": "variantinventorytracker inventorytracker",
    "policy": "variantinventorypolicy continuesellingwhenoutofstock",
    "status": "status",
    "published": "published publishedononlinestore",
    "gift_card": "giftcard",
    **{f"option_{number}": f"option{number}value" for number in (1, 2, 3)},
}

# In English, German, French, Spanish, Italian, Dutch and Portuguese, and as the REST API has them.
_WOO = {
    "item_id": "sku artikelnummer ugs cod ref",
    "price": """regularprice regularerpreis tarifregulier prixdebase prixregulier precionormal
        precioregular prezzodilistino reguliereprijs normaleprijs preconormal preco""",
    "sale_price": """saleprice angebotspreis tarifpromo prixdevente prixpromo preciorebajado
        preciodeoferta prezzoinofferta actieprijs aanbiedingsprijs precopromocional""",
    "sale_starts": """datesalepricestarts dateonsalefrom datumandemangebotspreisbeginnt
        datededebutdepromo diaenqueempiezaelpreciorebajado datadipartenzadelprezzoinsaldo
        datainizioprezzoinofferta startdatumactieprijs datadeprecopromocionalcomecaem""",
    "sale_ends": """datesalepriceends dateonsaleto datumandemangebotspreisendet datedefindepromo
        diaenqueterminaelpreciorebajado terminedatadelprezzodivendita datafineprezzoinofferta
        einddatumactieprijs datadeprecopromocionalterminaem""",
    "name": "name nom nombre nome naam",
    "category": "categories kategorien categorias categorie categorieen",
    "tags": "tags schlagworter etiquettes etiquetas etichette tag",
    "group_id": """parent parentid ubergeordnetesprodukt superior genitore hoofd ascendente pai""",
    "image_url": "images bilder imagenes immagini immagine afbeeldingen imagens",
    "url": "permalink",
    "variant_id": "id",
    "in_stock": """instock stockstatus vorratig enstock eninventario existencias hayexistencias
        inmagazzino opvoorraad emestoque emstock""",
    "stock": "stock stockquantity lager bestand inventario magazzino voorraad estoque",
    "backorders": """backordersallowed backorders lieferruckstandeerlaubt ruckstandeerlaubt
        autoriserlescommandesdeproduitsenrupture permitirreservasdeproductosagotados
        abilitagliordiniarretrati nabestellingentoestaan saopermitidasencomendas""",
    "sold_individually": """soldindividually nureinzelnverkaufen vendreindividuellement
        vendidoindividualmente vendutosingolarmente wordtindividueelverkocht""",
    "type": "type typ tipo",
    "published": "published veroffentlicht publie publicado pubblicato gepubliceerd status",
    "visibility": """visibilityincatalog visibilityincatalogue catalogvisibility
        sichtbarkeitimkatalog visibilitedanslecatalogue visibilidadenelcatalogo
        visibilitanelcatalogo zichtbaarheidincatalogus visibilidadenocatalogo""",
    "purchasable": "purchasable",
    "password": "postpassword",
    "cost": "costofgoods",
    "options": "attributes",
    **{
        f"attribute_{at}": f"""attribute{at}name attribut{at}name nomdelattribut{at}
            nombredelatributo{at} attributo{at}nome nomedellattributo{at} attribuut{at}naam
            naameigenschap{at} nomedoatributo{at}"""
        for at in ATTRIBUTES
    },
    **{
        f"value_{at}": f"""attribute{at}values attribut{at}werte valeursdelattribut{at}
            valoresdelatributo{at} attributo{at}valutae valoredellattributo{at}
            attribuut{at}waarden waardeeigenschap{at} valoresdoatributo{at}"""
        for at in ATTRIBUTES
    },
}
_WOO_SIGNS = " ".join(either(_WOO[field]) for field in ("type", "price", "sale_price", "published"))

CATALOG_LAYOUTS = (
    *(
        CatalogLayout(
            name="Shopify",
            signs=signs,
            columns=_SHOPIFY,
            items=products.shopify,
            merges_repeats=True,
        )
        for signs in ("handle variantprice", "urlhandle title")
    ),
    *(
        CatalogLayout(
            name="WooCommerce",
            signs=signs,
            columns=_WOO,
            items=products.woocommerce,
            merges_repeats=True,
        )
        for signs in (f"type|typ|tipo {either(_WOO['price']).removesuffix('|preco')}", _WOO_SIGNS)
    ),
    CatalogLayout(
        name="Magento",
        signs="sku producttype storeviewcode|productonline|attributesetcode",
        columns={
            "item_id": "sku",
            "price": "price",
            "sale_price": "specialprice",
            "sale_starts": "specialpricefromdate",
            "sale_ends": "specialpricetodate",
            "name": "name",
            "category": "categories",
            "in_stock": "isinstock qty",
            "type": "producttype",
            "published": "productonline",
            "visibility": "visibility",
            "store_view": "storeviewcode",
            "children": "configurablevariations",
        },
        items=products.magento,
    ),
    CatalogLayout(
        name="PrestaShop",
        signs="productid|id active01 pricetaxincluded|pricetaxexcluded",
        columns={
            "item_id": "productid id",
            "price": "pricetaxincluded pricetaxexcluded",
            "cost": "wholesaleprice costprice",
            "name": "name",
            "category": "categories",
            "in_stock": "quantity",
            "published": "active01",
        },
        items=products.prestashop,
    ),
    CatalogLayout(
        name="Google Merchant",
        signs="id title availability",
        columns={
            "item_id": "id",
            "price": "price",
            "sale_price": "saleprice",
            "sale_period": "salepriceeffectivedate",
            "name": "title",
            "category": "producttype",
            "taxonomy": "googleproductcategory",
            "group_id": "itemgroupid",
            "image_url": "imagelink",
            "url": "link",
            "in_stock": "availability",
        },
        items=products.merchant,
    ),
    CatalogLayout(
        name="plain",
        columns={
            "item_id": f"{ITEM_IDS} {OTHER_ITEM_IDS} id",
            "price": "price sellingprice regularprice retailprice unitprice preis prix precio 价格",
            "sale_price": "saleprice",
            "name": NAMES,
            "category": CATEGORIES,
            "in_stock": """instock available availability stockstatus stock stockquantity inventory
                inventoryquantity qty quantity bestand 库存""",
            "group_id": "groupid itemgroupid parentid parentsku",
            "image_url": "imageurl imagelink image",
            "url": "url producturl link",
            "variant_id": "variantid",
            "product_id": "platformproductid",
            "other_categories": "othercategories",
            "tags": "tags",
            "cost": "cost unitcost costprice purchaseprice",
            "max_quantity": "maxquantity",
            "needs_choice": "needschoice",
            "currency": "currency",
        },
    ),
)
