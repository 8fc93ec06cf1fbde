import json
import socket

import pytest

from helpers import COUNTING_ONLY_ENV, catalog_of, ids, run


def assert_one_clear_line(result, words):
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("error: ")
    assert words in result.stderr.splitlines()[-1]


def test_from_an_order_file_to_a_rollback(tmp_path, shop_files):
    def cartfill(*arguments):
        result = run(*arguments, env=COUNTING_ONLY_ENV, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert json.loads(cartfill("inspect", shop_files[0], "--json"))["orders"] == 4000
    cartfill("train", shop_files[0])
    reply = json.loads(cartfill("recommend", "hand-grinder", "--gap", "3.50", "--json"))
    assert (ids(reply["items"])[0], reply["items"][0]["estimated"]) == ("grinder-brush", True)

    (tmp_path / "prices.csv").write_text("sku,price,name\ngrinder-brush,3.55,[red]Brush\x1b[0m\n")
    assert "1 changed" in cartfill("catalog", "import", "prices.csv")
    table = cartfill("recommend", "hand-grinder", "--gap", "3.50")
    assert "[red]Brush" in table
    assert "3.55" in table
    assert "\x1b" not in table

    (tmp_path / "new.csv").write_text(
        "order_id,item_id,ordered_at\nn,peeler,2026-09-03\nn,zester,2026-09-03\n"
    )
    assert "new items: 1" in cartfill("update", "new.csv")
    cartfill("models", "rollback")
    models = json.loads(cartfill("models", "list", "--json"))
    assert [(model["current"], model["held"]) for model in models] == [(True, True), (False, False)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("order_id,colour\n1,red\n", "no item_id column"),
        ("order_id,item_id,status\n1,a,cancelled\n", "cancelled"),
    ],
)
def test_bad_orders_leave_no_store(tmp_path, text, words):
    (tmp_path / "orders.csv").write_text(text)
    assert_one_clear_line(run("train", "orders.csv", cwd=tmp_path), words)
    assert not (tmp_path / "cartfill-store").exists()


@pytest.mark.parametrize(
    "command", [["serve", "--port", 0], ["recommend", "a"], ["models", "list"]]
)
def test_a_store_with_no_model(tmp_path, command):
    assert_one_clear_line(run(*command, cwd=tmp_path), "has no model")


def test_a_port_in_use(trained_store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_one_clear_line(
            run("serve", "--store", trained_store, "--port", taken.getsockname()[1]), "in use"
        )


def test_a_bad_catalog_row_changes_nothing(tmp_path, store):
    before = catalog_of(store)
    (tmp_path / "prices.csv").write_text("item_id,price\npeeler,1.00\ndescaler,cheap\n")
    assert_one_clear_line(
        run("catalog", "import", tmp_path / "prices.csv", "--store", store), "line 3: price"
    )
    assert catalog_of(store) == before


def test_catalog_check_lists_what_the_widget_could_not_add(small_shop):
    catalog = "item_id,price,variant_id\nok,1,1\nmug,1,2\nMUG,1,3\nloose,1,\n"
    store = small_shop("order_id,item_id\n1,ok\n1,mug\n", catalog)
    result = run("catalog", "check", "--store", store, "--json")
    assert (result.returncode, sorted(ids(json.loads(result.stdout)))) == (
        1,
        ["MUG", "loose", "mug"],
    )


def test_escape_codes_in_an_id_never_reach_the_terminal(tmp_path):
    (tmp_path / "a.csv").write_text("sku,price\n\x1b[2Ja,1\n\x1b[2Ja,2\n")
    (tmp_path / "b.csv").write_text(
        "Handle,Variant SKU,Variant Price\na,\x1b[2Ja,1\nb,\x1b[2Ja,2\n"
    )
    for name in ("a.csv", "b.csv"):
        result = run("catalog", "inspect", tmp_path / name)
        assert "[2Ja" in result.stderr
        assert "\x1b" not in result.stdout + result.stderr
