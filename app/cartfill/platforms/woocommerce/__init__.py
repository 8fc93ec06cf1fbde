"""WooCommerce's REST API, version 3. Its webhooks send the same payloads."""

import re

from cartfill.platforms.platform import Platform, SetupForm
from cartfill.platforms.woocommerce import client, exports, payloads

PLATFORM = Platform(
    name="woocommerce",
    title="WooCommerce",
    client=client.WooCommerce,
    form=SetupForm(
        "Your shop's address",
        "Consumer key",
        "Consumer secret",
        "In WordPress, go to WooCommerce, Settings, Advanced, REST API, and add a key with Read/Write.",
    ),
    signature_header="x-wc-webhook-signature",
    topic_header="x-wc-webhook-topic",
    read_webhook=payloads.webhook_changes,
    is_ping=re.compile(rb"webhook_id=\d+").fullmatch,
    approval_url=client.approval_url,
    order_layouts=exports.ORDER_LAYOUTS,
    catalog_layouts=exports.CATALOG_LAYOUTS,
)
