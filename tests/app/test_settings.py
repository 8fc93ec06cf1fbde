import pytest

from cartfill import CartfillError, load_settings


@pytest.fixture
def load(tmp_path):
    def from_text(text, **flags):
        (tmp_path / "settings.toml").write_text(text, encoding="utf-8-sig")
        return load_settings(tmp_path / "settings.toml", **flags)

    return from_text


def test_variables_override_the_file_and_flags_override_both(load, monkeypatch):
    monkeypatch.setenv("CARTFILL_SERVER__PORT", "2")
    monkeypatch.setenv("CARTFILL_SERVER__WORKERS", "2")
    flags = {"port": None, "workers": 3}
    server = load('[server]\nhost = "::1"\nport = 1\nworkers = 1', server=flags).server
    assert (server.host, server.port, server.workers) == ("::1", 2, 3)


def test_the_paper_preset_yields_to_stated_keys(load):
    sdne = load('[sdne]\npreset = "paper"\nbeta = 5').sdne
    assert (sdne.activation, sdne.negatives, sdne.beta) == ("sigmoid", 0, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[graph]\nwieght = 1", "graph.wieght: unknown key"),
        ('currency = "EURO"', "ISO 4217"),
        ("[server", "not valid TOML"),
        ('[orders]\ntimezone = "Mars"', "orders.timezone"),
        ('[promotions.spring]\nkind = "tiers"', "promotions.spring: a tiers promotion needs"),
        ('[promotions.big]\nkind = "repeating"\nthreshold = 5\nsave = 9', "promotions.big: `save`"),
    ],
)
def test_a_bad_setting_is_named(load, text, message):
    with pytest.raises(CartfillError, match=message):
        load(text)


def test_a_misspelt_variable_is_refused(monkeypatch):
    monkeypatch.setenv("CARTFILL_SEVER__PORT", "1")
    with pytest.raises(CartfillError, match="CARTFILL_SEVER__PORT"):
        load_settings()


def test_a_refused_key_is_not_repeated(load):
    with pytest.raises(CartfillError, match="api_key") as raised:
        load('[server]\napi_key = "hunter2"')
    assert "hunter2" not in str(raised.value)
