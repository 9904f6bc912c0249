import gzip
import shutil

import edfio
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from data_contracts.eeg import RECORDINGS, SIGNALS
from data_contracts.errors import InputError
from data_contracts.journal import QUARANTINE
from pipelines.eeg.domain import EEG_FILES
from pipelines.eeg.sample import made_up, write_edf
from pipelines.eeg.signals import joined
from pipelines.eeg.sources import eegmat
from pipelines.history.erasing import erase
from pipelines.storage import sql
from pipelines.storage.tables import Tables
from tests.support.homes import real
from tests.support.reading import loader, read_source
from tests.support.servers import Reply, publisher

SITES = ("Fz", "Cz", "O1")


def signal(subject=0, seconds=6, rate=128):
    every = made_up(subject, False, seconds, rate)
    return {site: every[site] for site in SITES}


def folder_of(tmp_path, listed, **files):
    (folder := tmp_path / "cohort").mkdir(exist_ok=True)
    for name, channels in files.items():
        write_edf(folder / f"{name}.edf", channels, 128)
    (folder / "recordings.csv").write_text(listed)
    return folder


def samples(home, path):
    frames = dict(loader(EEG_FILES, home).frames(str(path)))
    return joined(frames[SIGNALS])


def write_brainvision(path, channels):
    np.array(list(channels.values()), "<f4").T.tofile(path.with_suffix(".eeg"))
    listed = "\n".join(f"Ch{at}={name},,1,µV" for at, name in enumerate(channels, 1))
    path.write_text(f"""Brain Vision Data Exchange Header File Version 1.0
[Common Infos]\nCodepage=UTF-8\nDataFile={path.stem}.eeg\nDataFormat=BINARY
DataOrientation=MULTIPLEXED\nNumberOfChannels={len(channels)}\nSamplingInterval=7812.5
[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\n{listed}\n""")


def write_eeglab(path, channels):
    x, places = np.array(list(channels.values())), np.array([*zip(channels)], [("labels", object)])
    facts = {"nbchan": len(x), "pnts": x.shape[1], "trials": 1, "srate": 128.0, "xmin": 0.0}
    savemat(path, {"EEG": facts | {"data": x, "chanlocs": places, "event": []}}, appendmat=False)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.EDF", lambda path, channels: write_edf(path, channels, 128)),
        ("a.vhdr", write_brainvision),
        ("a.set", write_eeglab),
    ],
)
def test_each_format_gives_the_same_microvolts(home, tmp_path, name, write):
    x = signal()
    write(tmp_path / name, {"EEG FZ-LE": x["Fz"], "ECG": x["O1"], "cz": x["Cz"]})
    read = samples(home, tmp_path / name)
    assert {name: channel.rate for name, channel in read.items()} == {"Cz": 128, "Fz": 128}
    np.testing.assert_allclose(read["Fz"].samples, x["Fz"], atol=0.01)


def test_a_muse_file_keeps_its_time_across_a_gap(home, tmp_path):
    names, x = (
        ["TP9", "AF7", "AF8", "TP10"],
        np.random.default_rng(0).normal(size=(3072, 4)).round(3),
    )
    rows = pd.DataFrame(x, columns=names).assign(timestamps=1.5e9 + np.arange(3072) / 256)
    rows.drop(range(2000, 2256)).to_csv(tmp_path / "m.csv", sep=";", decimal=",", index=False)
    x[2000:2256] = np.nan
    read = samples(home, tmp_path / "m.csv")["AF7"]
    assert read.rate == 256
    np.testing.assert_allclose(read.samples, x[:, 1], atol=1e-5)


def test_bad_files_are_quarantined_and_the_rest_go_on(home, tmp_path):
    names = ["good", "short", "flat", "numbered", "broken", "absent"]
    folder = folder_of(
        tmp_path,
        "File;Subject ID;Label;Eyes;Name\n"
        + "".join(f"{n.upper()};{n};rest;open;Ann\n" for n in names),
        good=signal(),
        short=signal(seconds=3),
        flat=signal() | dict.fromkeys(["C3", "C4", "P3", "P4"], np.zeros(768)),
        numbered={f"EEG {at:03}": x for at, x in enumerate(signal().values())},
    )
    (folder / "broken.edf").write_bytes(b"Ann Lee" * 99)
    [load] = loader(EEG_FILES, home).refresh(str(folder))
    assert (load["status"], load["added"], load["quarantined"]) == ("loaded", 1, 5)
    bad = Tables(home).read(QUARANTINE).sort_values("row")
    causes = ["shorter than", "flat_share", "10-20 electrodes", "damaged", "not there"]
    assert all(cause in reason for cause, reason in zip(causes, bad["reason"], strict=True))
    assert bad["row"].tolist() == [3, 4, 5, 6, 7]
    stored = Tables(home).read(RECORDINGS)
    assert stored[["subject", "label", "context"]].to_numpy().tolist() == [
        ["good", "rest", "eyes open"]
    ]
    assert set(Tables(home).read(SIGNALS)["signal"]) == set(stored["signal"])


def test_a_list_without_subjects_is_refused(home, tmp_path):
    with pytest.raises(InputError, match=r"recordings\.csv is missing the column subject"):
        read_source(EEG_FILES, home, folder_of(tmp_path, "file,label\na.edf,rest\n", a=signal()))


def test_a_zip_of_compressed_files_reads_as_its_folder_does(home, tmp_path):
    folder = folder_of(tmp_path, "file,subject,label\na.edf,s1,rest\n", a=signal())
    plain = read_source(EEG_FILES, home, folder)[0][RECORDINGS.name]
    (folder / "a.edf.gz").write_bytes(gzip.compress((folder / "a.edf").read_bytes()))
    (folder / "a.edf").unlink()
    shutil.make_archive(tmp_path / "all", "zip", folder)
    packed = read_source(EEG_FILES, home, tmp_path / "all.zip")[0][RECORDINGS.name]
    pd.testing.assert_frame_equal(packed, plain)


def test_bids_gives_subject_label_and_bad_channels(home, tmp_path):
    (folder := tmp_path / "bids/sub-01/eeg").mkdir(parents=True)
    write_edf(folder / "sub-01_task-rest_eeg.edf", signal(), 128)
    (folder / "sub-01_task-rest_channels.tsv").write_text("name\ttype\tstatus\nO1\tEEG\tbad\n")

    def facts():
        rows = read_source(EEG_FILES, home, tmp_path / "bids")[0][RECORDINGS.name]
        return rows[["subject", "label", "context", "electrodes"]].fillna("").iloc[0].tolist()

    assert facts() == ["sub-01", "rest", "", "Fz Cz"]
    (tmp_path / "bids/participants.tsv").write_text("participant_id\tgroup\nsub-01\tcontrol\n")
    assert facts() == ["sub-01", "control", "task rest", "Fz Cz"]


def test_a_lone_bids_subject_is_labelled_as_its_cohort_is(home, tmp_path):
    def load(folder, subject):
        (own := tmp_path / folder / f"sub-{subject}/eeg").mkdir(parents=True)
        write_edf(own / f"sub-{subject}_task-rest_eeg.edf", signal(subject), 128)
        loader(EEG_FILES, home).refresh(str(own.parent))

    (tmp_path / "bids").mkdir()
    (tmp_path / "bids/participants.tsv").write_text("participant_id\tgroup\nsub-1\tcontrol\n")
    load("bids", 1)
    load("elsewhere", 2)
    labels = Tables(home).read(RECORDINGS).set_index("subject")["label"].fillna("")
    assert labels.to_dict() == {"sub-1": "control", "sub-2": ""}


def test_two_zips_may_hold_the_same_names(home, tmp_path):
    for at in (1, 2):
        folder = folder_of(tmp_path, f"file,subject\na.edf,s{at}\n", a=signal(at))
        shutil.make_archive(tmp_path / f"zips/day{at}", "zip", folder)
    rows = read_source(EEG_FILES, home, tmp_path / "zips")[0][RECORDINGS.name]
    assert rows["subject"].tolist() == ["s1", "s2"]
    assert rows["digest"].nunique() == 2


def test_a_cut_archive_or_unreadable_sidecar_costs_only_its_recording(home, tmp_path):
    files = dict.fromkeys(["good", "sub-1_task-rest_eeg"], signal())
    folder = folder_of(tmp_path, "file,subject\ngood.edf,s1\n", **files)
    cut = gzip.compress((folder / "good.edf").read_bytes())[:-99]
    for name in ("cut.edf.gz", "cut.zip"):
        (folder / name).write_bytes(cut)
    (folder / "sub-1_task-rest_channels.tsv").write_text("name\tunits\nO1\tµV\n", "latin-1")
    tables, bad = read_source(EEG_FILES, home, folder)
    assert tables[RECORDINGS.name]["subject"].tolist() == ["s1"]
    causes = ["truncated", "truncated", "channels.tsv cannot be read"]
    assert all(cause in row["reason"] for cause, row in zip(causes, bad, strict=True))


def test_a_discontinuous_edf_keeps_its_time_across_a_pause(home, tmp_path):
    x = signal(seconds=9)
    signals = [edfio.EdfSignal(x[name], 128, label=name, physical_dimension="uV") for name in x]
    data = edfio.Edf(signals, annotations=[edfio.EdfAnnotation(8.5, 0.5, "BAD")]).to_bytes()
    for old, new in (b"EDF+C", b"EDF+D"), (b"+8\x14", b"+9\x14"), (b"+7\x14", b"+8\x14"):
        data = data.replace(old, new)
    (tmp_path / "a.edf").write_bytes(data)
    expected = np.insert(x["Cz"], 7 * 128, np.full(128, np.nan))
    expected[8 * 128 + 64 : 9 * 128] = np.nan
    np.testing.assert_allclose(samples(home, tmp_path / "a.edf")["Cz"].samples, expected, atol=0.01)


def test_loose_files_in_the_inbox_get_their_labels_whenever_the_list_comes(home):
    inbox, own = home.inbox("eeg", "default"), loader(EEG_FILES, home, offline=True)
    write_edf(inbox / "a.edf", signal(), 128)
    own.refresh()
    assert Tables(home).read(RECORDINGS)["label"].isna().tolist() == [True]
    (inbox / "recordings.csv").write_text("file,subject,label\na.edf,s1,rest\n")
    own.refresh()
    stored = Tables(home).read(RECORDINGS)
    assert stored[["subject", "label"]].to_numpy().tolist() == [["s1", "rest"]]
    assert set(Tables(home).read(SIGNALS)["subject"]) == {"s1"}


def test_the_publisher_is_pulled_once_and_a_short_file_loads_nothing(home, tmp_path, monkeypatch):
    monkeypatch.setattr(eegmat, "SUBJECTS", 2)
    whole, asked, cut = (
        write_edf(tmp_path / "a.edf", signal(seconds=9), 128).read_bytes(),
        [],
        [800],
    )

    def answer(request):
        asked.append(request.path)
        return Reply(b"", 503) if len(asked) == 1 else Reply(whole[: len(whole) - cut[0]])

    with publisher(answer) as url:
        own = loader(EEG_FILES, home, sources={"eeg": {"origin": f"{url}/eegmat/1.0.0/"}})
        assert "Subject00_1.edf: The server's reply is truncated" in own.refresh()[0]["message"]
        cut[0] = 0
        assert own.refresh()[0]["added"] == 4
        assert own.refresh() == []
    assert asked[-1] == "/eegmat/1.0.0/Subject01_2.edf" and len(asked) == 6
    stored = Tables(home).read(RECORDINGS).groupby("subject")["label"].agg(set)
    assert stored.tolist() == [{"rest", "mental arithmetic"}] * 2


def test_every_real_format_is_read_or_refused_for_its_reason(home):
    tables, bad = read_source(EEG_FILES, home, real("eeg_formats"))
    read = tables[RECORDINGS.name][["rate", "seconds", "missing_sites"]]
    expected = [[250, 10, 17], [256, 120, 15], [500, 10, 16], [1000, 7, 2]]
    assert sorted(read.to_numpy().tolist()) == expected
    assert (
        sorted(row["reason"][:13] for row in bad) == ["fewer than 2 "] * 2 + ["it is shorter"] * 3
    )


def test_erasing_reaches_samples_under_an_earlier_id_and_keeps_them_out(home, tmp_path):
    folder = folder_of(tmp_path, "file,subject\nb.edf,s2\n", a=signal(1), b=signal(2))
    own, tables = loader(EEG_FILES, home), Tables(home)
    own.refresh(str(folder))
    (folder / "recordings.csv").write_text("file,subject\na.edf,s1\nb.edf,s2\n")
    own.refresh(str(folder))
    erase(home, "eeg", "s1")
    own.refresh(str(write_edf(tmp_path / "again.edf", signal(1), 128)))
    with sql.connect(home) as db:
        for table in (RECORDINGS, SIGNALS):
            ever = db.sql(f"SELECT DISTINCT subject FROM ({tables.query_ever(table)})")
            assert ever.fetchall() == [("s2",)]
