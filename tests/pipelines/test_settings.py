import pytest

from data_contracts.errors import InputError
from pipelines.home import Home
from pipelines.settings import load_settings


def test_each_layer_overrides_the_one_before(home, monkeypatch):
    home.settings_file.write_text("""
        sources.brfss.origin = "a.csv"
        obesity.training = {epochs = 1, patience = 1, seed = 1, batch_size = 1}
        datasets.pilot.obesity.training = {patience = 2, seed = 2, batch_size = 2}
    """)
    monkeypatch.setenv("PHFLOW_OBESITY__TRAINING__SEED", "3")
    monkeypatch.setenv("PHFLOW_OBESITY__TRAINING__BATCH_SIZE", "3")
    settings = load_settings(home, "pilot", {"obesity": {"training": {"batch_size": 4}}})
    own = settings.obesity.training
    assert (own.epochs, own.patience, own.seed, own.batch_size) == (1, 2, 3, 4)
    assert settings.source("brfss").origin == ""
    assert load_settings(home).source("brfss").origin == "a.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("obesity.network.widht = 8", "obesity.network.widht"),
        ("obesity.network.heads = 5", "heads must divide width"),
        ("sources.brfs.origin = 'x'", "sources.brfs: use one of"),
        ("sources.brfss.encoding = 'klingon'", "unknown encoding"),
        ("offline = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(home, text, message):
    home.settings_file.write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(home)


def test_a_datasets_name_cannot_be_a_path(home):
    with pytest.raises(InputError, match="dataset's name"):
        load_settings(home, "../other")


def test_a_home_is_private_and_a_newer_format_is_refused(home):
    assert home.root.stat().st_mode & 0o777 == 0o700
    (home.root / "format").write_text("99")
    with pytest.raises(InputError, match="newer phflow"):
        Home(home.root).create()
