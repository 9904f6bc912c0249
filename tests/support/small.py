"""The smallest obesity home that trains."""

from pipelines.obesity.domain import OBESITY
from pipelines.obesity.sample import sample_export
from pipelines.orchestration.refresh import refresh
from pipelines.registry.client import Registry
from pipelines.settings import load_settings

MODEL = "obesity-forecast"
SETTINGS = """
offline = true
obesity = {test_years = 1, validation_years = 1, training.epochs = 1, boosting.trees = 5}
"""
_ALL = sample_export(["OH", "TX", "VT"], range(2017, 2023)).query("QuestionID == 'Q036'")
OLD, NEW = _ALL.query("YearStart < 2022"), _ALL


def drop(home, rows, name="export.csv"):
    if not home.create().settings_file.exists():
        home.settings_file.write_text(SETTINGS)
    rows.to_csv(home.inbox("brfss", "default") / name, index=False)
    return home


def run(home, **options):
    return refresh(home, [OBESITY], **options)[0]


def registry(home):
    return Registry(home, load_settings(home))


def champion(home):
    return registry(home).aliases(MODEL).get("champion")
