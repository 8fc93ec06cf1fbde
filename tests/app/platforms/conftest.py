import pytest

from cartfill.platforms import connecting
from cartfill.store.models import Store
from helpers import SECRET as CUSTOMER_SECRET
from helpers import in_seconds, quick
from shops.admin_apis import KEY, SECRET, Shopify, WooCommerce, admin_schema, listening

PUBLIC = "https://suggest.shop.example"


@pytest.fixture
def settings(tmp_path):
    return quick(store=tmp_path / "store", customers={"secret": CUSTOMER_SECRET})


def connected(settings, platform, mock):
    with listening(mock) as mock.url:
        mock.store = Store.of(settings)
        mock.notes = connecting.connect(mock.store, platform, mock.url, KEY, SECRET, PUBLIC)
        yield mock


@pytest.fixture
def shopify(settings):
    admin_schema()
    yield from connected(settings, "shopify", Shopify(in_seconds(-60)))


@pytest.fixture
def woocommerce(settings):
    yield from connected(settings, "woocommerce", WooCommerce())
