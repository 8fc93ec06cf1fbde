import os
import shutil

import pytest
import sqlalchemy as sa
from filelock import FileLock
from hypothesis import settings

from cartfill.settings import Settings
from cartfill_sample import write_shop
from cartfill_training import train
from helpers import needs, quick

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The browser's long tests first, so that one worker is not left with them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "web")


@pytest.fixture(scope="session")
def shop_files(tmp_path_factory):
    """The sample shop's orders and catalog."""
    return write_shop(tmp_path_factory.mktemp("shop"), orders=4000)


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory, shop_files):
    """The whole recipe, briefly, and once for all of pytest's workers. Tests must not change it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained"
    brief = {"sdne": {"epochs": 30}, "cart_step": {"epochs": 6}, "ranker": {"carts": 1500}}
    with FileLock(f"{folder}.lock"):
        if not (folder / "current.json").exists():
            train(*shop_files, folder, Settings(currency="USD", **brief))
    return folder


@pytest.fixture
def store(tmp_path, trained_store):
    return shutil.copytree(trained_store, tmp_path / "store")


@pytest.fixture
def small_shop(tmp_path):
    """Trains on CSV text, by counting alone, and returns the store."""

    def build(orders, catalog=None, **overrides):
        (tmp_path / "orders.csv").write_text(orders, encoding="utf-8")
        (tmp_path / "catalog.csv").write_text(catalog or "", encoding="utf-8")
        files = tmp_path / "orders.csv", catalog and tmp_path / "catalog.csv"
        train(*files, tmp_path / "small", quick(**overrides))
        return tmp_path / "small"

    return build


@pytest.fixture
def postgresql_url():
    """With a schema of its own."""
    url = needs(os.environ.get("CARTFILL_TEST_POSTGRES"), "CARTFILL_TEST_POSTGRES")
    name = f"test_{os.urandom(4).hex()}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {name}")
    address = sa.make_url(url).update_query_dict({"options": f"-csearch_path={name}"})
    return address.render_as_string(hide_password=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Settings for each of the two places of live data."""
    is_sqlite = request.param == "sqlite"
    return {} if is_sqlite else {"database_url": request.getfixturevalue("postgresql_url")}
