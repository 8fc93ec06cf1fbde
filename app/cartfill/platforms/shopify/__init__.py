"""Shopify's GraphQL Admin API, and its webhooks."""

from cartfill.platforms.platform import Platform, SetupForm
from cartfill.platforms.shopify import client, exports, payloads

PLATFORM = Platform(
    name="shopify",
    title="Shopify",
    client=client.Shopify,
    form=SetupForm(
        "Your shop's name at myshopify.com",
        "Client id",
        "Client secret",
        "In Shopify's Dev Dashboard, make an app with the scopes read_products, read_orders,"
        " read_all_orders, read_markets, read_publications and read_shipping, and read_customers if"
        " you want shopper history. Turn on protected customer data, and install the app in your"
        " shop. Its settings show the client id and secret.",
    ),
    signature_header="x-shopify-hmac-sha256",
    topic_header="x-shopify-topic",
    read_webhook=payloads.webhook_changes,
    signs_with_secret=True,
    full_address=lambda name: name if "." in name or "://" in name else f"{name}.myshopify.com",
    order_layouts=exports.ORDER_LAYOUTS,
    catalog_layouts=exports.CATALOG_LAYOUTS,
)
