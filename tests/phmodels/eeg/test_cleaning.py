import numpy as np
import pandas as pd
import pytest
from scipy.signal import resample_poly

from data_contracts.errors import InputError
from phmodels.eeg.cleaning import Channel, faults, windows
from phmodels.eeg.cohort import build_cohort, common_sites
from phmodels.eeg.copies import copies, landmarks
from phmodels.eeg.electrodes import SITES, electrode, electrodes, serving
from phmodels.eeg.settings import Cleaning
from pipelines.eeg.sample import made_up

CZ = list(SITES).index("Cz")


def tone(hertz, rate, seconds=20):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def cleaned(x, rate):
    return windows({"Cz": Channel(x, rate)}, Cleaning())[:, CZ]


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "EEG Fp1-LE": "Fp1",
        "FP1": "Fp1",
        "EEG T3": "T7",
        "EEG T6-REF": "P8",
        "Fcz.": "FCz",
        "C3:M2": "C3",
        "EEG F1-Ref-0": "F1",
        "Fp1-F7": None,
        "EEG A2-A1": None,
        "EEG 23A-23R": None,
        "ECG ECG": None,
    }.items(),
)
def test_channel_names_are_normalised(name, expected):
    assert electrode(name) == expected


def test_a_headbands_electrodes_stand_in_and_numbered_banks_do_not():
    assert serving(["TP9", "AF7", "AF8", "TP10", "F8"]) == {
        "F7": "AF7",
        "F8": "F8",
        "T7": "TP9",
        "T8": "TP10",
    }
    for banks, prefix in (("ABCD", ""), ("ABC", "EEG ")):
        assert electrodes([f"{prefix}{b}{number}" for b in banks for number in range(2, 33)]) == {}
    assert electrodes(["A1", "A2", "C3", "C4"]) == {"C3": 2, "C4": 3}


def test_pairs_are_electrodes_only_against_a_common_reference():
    assert electrodes(["Fp1-Cz", "EEG T3 - Cz", "ECG1-ECG2"]) == {"Fp1": 0, "T7": 1}
    assert electrodes(["EEG Fp1-G2", "EEG O2-G2", "A1-G2"]) == {"Fp1": 0, "O2": 1}
    assert electrodes(["Fp1-F7", "F7-T3", "T3-T5", "T5-O1", "C3-P3", "P3-O1"]) == {}
    assert electrodes(["EEG Fpz-Cz", "EEG Pz-Oz"]) == {}


@pytest.mark.parametrize("rate", [125, 128, 173.61, 256, 1000])
def test_any_rate_gives_the_rhythm_without_offset_drift_or_mains(rate):
    x = tone(10, rate) + 500 + 20 * tone(0.02, rate) + 3 * tone(50, rate) + 3 * tone(60, rate)
    cut = cleaned(x, rate)
    assert cut.shape == (4, 640)
    np.testing.assert_allclose(cut[1:3].ravel(), tone(10, 128)[640:1920], atol=0.03)


def test_a_window_does_not_depend_on_the_length_of_its_recording():
    x = made_up(0, False, 60, 128)["Cz"]
    np.testing.assert_allclose(cleaned(x[: 20 * 128], 128)[:2], cleaned(x, 128)[:2], atol=1e-3)


def test_a_blink_is_capped_whatever_the_unit():
    x = tone(10, 128)
    x[900:930] += 200 * np.hanning(30)
    assert np.abs(cleaned(x, 128)[1]).max() < 25
    np.testing.assert_allclose(1e6 * cleaned(x * 1e-6, 128), cleaned(x, 128), atol=1e-3)


def test_flat_clipped_and_lost_seconds_make_a_window_missing():
    x = np.random.default_rng(0).normal(size=25 * 100)
    x[100:200], x[600:700], x[1100:1150], x[1700:1705] = (
        1,
        (x[600:700] * 50).clip(-9, 9),
        np.nan,
        np.nan,
    )
    found = faults(Channel(x, 100))
    assert [np.flatnonzero(own).tolist() for own in found] == [[11], [1], [6]]
    assert np.isnan(cleaned(x, 100)).all(1).tolist() == [True, True, True, False, False]


def test_a_copy_is_found_after_scaling_resampling_and_cutting():
    signals = [made_up(subject, False, 60, 256)["Cz"] for subject in range(12)]
    channels = [Channel(x, 256) for x in signals]
    channels.append(Channel(1e-6 * resample_poly(signals[3][1777:], 125, 256), 125))
    found = copies([landmarks(own) for own in channels], [str(at) for at in range(13)])
    assert found.tolist() == [[3, 12]]


def test_subjects_who_share_a_signal_share_a_fold_and_rare_labels_are_left_out():
    rows = pd.DataFrame({"subject": [*"abcdefgh", "A", "z"], "digest": [*"01234560", "8", "9"]})
    labels = ["ill", "well"] * 4 + ["ILL", "odd"]
    rows = rows.assign(label=labels, signal=list("0123456789"), landmarks=[np.zeros(0)] * 10)
    cohort = build_cohort(rows, folds=3)
    assert cohort.loc[[0, 7, 8], ["group", "fold"]].nunique().tolist() == [1, 1]
    assert cohort["copy_of"].dropna().to_dict() == {0: "7", 7: "0"}
    assert cohort["label"][8] == "ill"
    assert cohort["fold"].isna().tolist() == [False] * 9 + [True]


def test_a_site_that_goes_with_a_label_is_not_read():
    rows = pd.DataFrame({"signal": range(40), "label": ["well"] * 38 + ["ill"] * 2})
    rows["sites"] = np.where(rows["label"] == "well", "F7 Cz Pz", "F7 Cz")
    assert common_sites(rows) == ("F7", "Cz")
    small = pd.DataFrame({"signal": range(6), "label": ["well", "ill"] * 3, "sites": "F7 Cz Pz"})
    small.loc[0, "sites"] = "F7 Cz"
    assert common_sites(small) == ("F7", "Cz", "Pz")
    with pytest.raises(InputError, match="dataset of its own"):
        common_sites(rows.assign(sites=["F7 F8", "O1 O2"] * 20))
