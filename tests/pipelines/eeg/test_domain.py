import shutil

import pandas as pd
import pytest

from data_contracts.eeg import RECORDINGS, SIGNALS, WINDOWS
from pipelines.eeg.domain import EEG, EEG_FILES
from pipelines.eeg.features import cut_windows
from pipelines.eeg.sample import made_up, write_cohort, write_edf
from pipelines.eeg.watch import watch
from pipelines.orchestration.refresh import refresh
from pipelines.prediction import predict
from pipelines.settings import Settings, load_settings
from pipelines.step import Step
from pipelines.storage.tables import Tables
from pipelines.watching.since import Since
from tests.support.homes import copy_of
from tests.support.reading import loader

pytestmark = pytest.mark.xdist_group("eeg-state")


def test_bare_files_of_other_people_are_scored_under_their_own_names(demo, tmp_path):
    folder = write_cohort(tmp_path, subjects=4, seconds=22, rate=200, first=70)
    (folder / "recordings.csv").unlink()
    prompts = {"prompts": "relaxing quietly; working out sums in the head"}
    reply = predict(demo("eeg"), "eeg-state", {"eeg": str(folder)}, prompts)
    sums = reply[reply["label"].str.contains("sums")].set_index("file")["probability"]
    assert list(sums.index) == sorted(file.name for file in folder.iterdir())
    assert (sums.to_numpy()[1::2] > sums.to_numpy()[::2]).all()


def test_the_report_has_scalp_maps_and_names_no_subject(demo):
    page = demo("eeg").report("eeg", "default").read_text()
    assert page.count("<image") >= 9
    assert "mental arithmetic minus rest" in page
    assert "Subject0" not in page


def test_only_new_and_changed_recordings_are_cleaned(home, tmp_path):
    def load():
        loader(EEG_FILES, home).refresh(str(tmp_path / "cohort"))
        return cut_windows(Step(home, "default", Settings())).figures

    folder = write_cohort(tmp_path / "cohort", subjects=2, seconds=10)
    assert load() == {"windows": 8, "new_recordings": 4}
    write_edf(folder / "Subject00_1.edf", made_up(9, False, 5, 128), 128)
    assert load() == {"windows": 7, "new_recordings": 1}
    assert Tables(home).read(SIGNALS)["signal"].nunique() == 4
    assert Tables(home).read(WINDOWS)["signal"].nunique() == 4


def test_a_planted_name_is_nowhere_and_a_copy_is_reported(home, tmp_path, capfd):
    folder = write_cohort(tmp_path / "cohort", subjects=1, seconds=5)
    write_edf(folder / "Quimby.edf", made_up(5, False, 5, 128), 128, name="Quimby_Zelda")
    shutil.copy(folder / "Quimby.edf", folder / "Quimby again.edf")
    (folder / "Quimby broken.edf").write_bytes((folder / "Quimby.edf").read_bytes()[:300])
    listed = pd.read_csv(folder / "recordings.csv").assign(name="Zelda Quimby")
    listed.to_csv(folder / "recordings.csv", index=False)
    [outcome] = refresh(home, [EEG], sources={"eeg": str(folder)}, offline=True, train=False)
    assert not outcome.errors
    assert any("1 case(s) under different subject ids" in text for text in outcome.warnings)
    written = [*capfd.readouterr(), repr(outcome.warnings)]
    for file in filter(lambda path: path.is_file(), home.root.rglob("*")):
        is_table = file.suffix == ".parquet"
        written += [
            str(file),
            pd.read_parquet(file).to_csv() if is_table else str(file.read_bytes()),
        ]
    assert not any("quimby" in text.lower() for text in written)


def test_the_watch_scores_only_subjects_that_came_after_training(demo, tmp_path):
    home = copy_of(demo("eeg"), tmp_path)
    step = Step(home, "default", load_settings(home))
    then = step.tables.at({RECORDINGS.name: step.tables.version(RECORDINGS)})
    later = write_cohort(tmp_path / "later", subjects=3, seconds=10, first=11)
    (later / "recordings.csv").write_text(
        (later / "recordings.csv").read_text().replace("rest", "REST")
    )
    loader(EEG_FILES, home).refresh(str(later))
    watched = watch(Since(step, step.registry.version("eeg-state", "champion"), then))
    assert (len(watched.before), len(watched.after)) == (24, 4)
    assert watched.errors[0].outcomes == 2
    assert watched.errors[0].value < 0.5
