import pandas as pd
import pytest

from data_contracts.errors import InputError
from data_contracts.obesity import BACKTEST, HISTORY
from phmodels.obesity.backtest import Backtest, split_years
from phmodels.obesity.candidates import CANDIDATES
from phmodels.obesity.features import build_features, feature_years
from phmodels.obesity.model import ObesityModel
from phmodels.obesity.scores import leaderboard
from phmodels.obesity.settings import ObesitySettings
from phmodels.serving import answer

pytestmark = pytest.mark.xdist_group("obesity-models")
SETTINGS = ObesitySettings(test_years=2, validation_years=2, training={"epochs": 1})


def run(history):
    features = build_features(history, feature_years(history))
    backtest = Backtest(features, history, SETTINGS)
    for year in backtest.parts:
        backtest.forecast_from(year)
    return features, backtest.rows


@pytest.fixture(scope="module")
def tables(history):
    return run(history)


@pytest.fixture(scope="module")
def model(history, tables):
    return ObesityModel.fit(["ensemble"], tables[0], history, tables[1], SETTINGS)["ensemble"]


def test_changing_later_years_changes_no_earlier_feature_or_forecast(history, tables):
    later = history["year"] >= 2020
    changed = history.copy()
    changed.loc[later, ["value", "ci_low", "ci_high", "sample_size"]] *= [0.7, 0.5, 0.9, 3]
    newcomer = changed[later & (changed["location"] == "OH")].assign(location="AK")
    features, rows = run(pd.concat([newcomer, changed], ignore_index=True))

    def known_by_2019(features, rows):
        made = rows[rows["year"] - rows["horizon"] < 2020].drop(columns="actual")
        return features[features["year"] <= 2020], made.set_index(list(BACKTEST.key))

    for before, after in zip(known_by_2019(*tables), known_by_2019(features, rows), strict=True):
        assert len(before) > 500
        pd.testing.assert_frame_equal(before, after, check_exact=True)
    assert not features["multilevel_1"].tail(50).isin(tables[0]["multilevel_1"]).any()
    validation = [leaderboard(own)["validation_mae"] for own in (rows, tables[1])]
    pd.testing.assert_series_equal(*validation)


def test_every_candidate_is_scored_on_the_same_values_and_pooling_pays(tables):
    board = leaderboard(tables[1])
    assert set(board.index) == set(CANDIDATES)
    assert board["n"].nunique() == 1
    assert "US" not in set(tables[1]["location"])
    assert board["mae"].drop("last-value").max() < 0.9 * board["mae"]["last-value"]


@pytest.mark.parametrize(
    ("first", "validation", "test"),
    [(2014, [2017, 2018, 2019], [2020, 2021]), (2017, [2020], [2021])],
)
def test_a_short_history_shrinks_both_parts(history, first, validation, test):
    parts = split_years(history[history["year"] >= first], ObesitySettings())
    assert parts == dict.fromkeys(validation, "validation") | dict.fromkeys(test, "test")


def test_too_few_years_is_an_error(history):
    with pytest.raises(InputError, match=r"at least 5 years.*has 4"):
        split_years(history[history["year"] >= 2018], SETTINGS)


def test_intervals_widen_with_noise_and_with_the_horizon(history, model):
    made = answer(model, history, None).eval("width = high - low")
    widths = made.pivot(index=["location", "stratum_id"], columns="horizon", values="width")
    sizes = history.query("question_id == 'Q036'").groupby(["location", "stratum_id"])[
        "sample_size"
    ]
    assert set(made["year"]) == {2022, 2023, 2024}
    assert widths[1].corr(sizes.mean(), method="spearman") < -0.8
    assert (widths[3] >= widths[1] - 0.002).all()


def test_a_series_sent_alone_gets_the_forecast_it_has_among_all(history, model):
    whole = answer(model, history, {"horizon": 1}).set_index(["location", "stratum_id"])
    alone = history.query("location == 'OH' and stratum_id == 'OVERALL' and year > 2019")
    [forecast] = answer(model, alone, {"horizon": 1})["forecast"]
    assert forecast == pytest.approx(whole["forecast"]["OH", "OVERALL"], abs=0.002)


def test_newer_years_count_for_one_call_only(history, model):
    before = answer(model, history, None)
    newer = history[history["year"] == 2021].assign(year=2022)
    newer[["value", "ci_low", "ci_high"]] *= 1.1
    after = answer(model, pd.concat([history, newer]), None)
    assert set(after["year"]) == {2023, 2024, 2025}
    assert after["forecast"].mean() > before["forecast"].mean() + 1.5
    pd.testing.assert_frame_equal(answer(model, history, None), before)


def test_an_unseen_location_with_one_bare_value_gets_a_forecast(model):
    row = ("GU", "Q036", "MALE", 2021, 45.0, None, None, None)
    request = pd.DataFrame([row], columns=HISTORY.names).astype({"ci_low": float, "ci_high": float})
    assert answer(model, request, None)["forecast"].between(35, 50).tolist() == [True] * 3


def test_a_request_without_history_or_with_a_far_horizon_is_refused(history, model):
    with pytest.raises(InputError, match="Too little history"):
        answer(model, history[history["question_id"] != "Q036"], None)
    with pytest.raises(InputError, match="horizon must be from 1 to 3"):
        answer(model, history, {"horizon": 4})


def test_saving_and_loading_changes_nothing(history, model, tmp_path):
    model.save(tmp_path)
    loaded = ObesityModel.load(tmp_path)
    pd.testing.assert_frame_equal(answer(loaded, history, None), answer(model, history, None))
