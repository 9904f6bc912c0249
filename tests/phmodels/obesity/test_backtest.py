from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from data_contracts.errors import InputError
from data_contracts.obesity import BACKTEST, HISTORY
from phmodels.forecasting.explanation import Explanation
from phmodels.forecasting.scores import leaderboard
from phmodels.obesity.backtest import backtest_question, backtest_years
from phmodels.obesity.candidates import CANDIDATES, TASK
from phmodels.obesity.features import build_features
from phmodels.obesity.forecasting import Forecasters
from phmodels.obesity.healthnet_learner import Maps
from phmodels.obesity.model import ObesityModel
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.windows import Windows
from phmodels.obesity.years import feature_years, scored, split_years
from phmodels.serving import answer

pytestmark = pytest.mark.xdist_group("obesity-models")
SETTINGS = ObesitySettings(test_years=2, validation_years=2, training={"epochs": 1})


def run(history):
    features = build_features(history, feature_years(history))
    parts = split_years(history, SETTINGS)
    forecasters = Forecasters(CANDIDATES, features, scored(history), SETTINGS)
    return features, backtest_years(forecasters, parts, parts)


@pytest.fixture(scope="module")
def tables(history):
    return run(history)


@pytest.fixture(scope="module")
def models(history, tables):
    return ObesityModel.fit(["ensemble", "last-value"], tables[0], history, tables[1], SETTINGS)


@pytest.fixture
def model(models):
    return models["ensemble"]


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
    validation = [leaderboard(TASK, own)["validation_mae"] for own in (rows, tables[1])]
    pd.testing.assert_series_equal(*validation)


def test_every_candidate_is_scored_on_the_same_values_and_pooling_pays(tables):
    board = leaderboard(TASK, tables[1])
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
    model = replace(model, pool=model.pool.drop(alone.index))  # so that no stored answer serves
    [own] = answer(model, alone, {"horizon": 1}).itertuples()
    assert own.forecast == pytest.approx(whole["forecast"]["OH", "OVERALL"], abs=0.002)
    assert own.reasons == whole["reasons"]["OH", "OVERALL"]


@pytest.mark.parametrize("name", ["ensemble", "last-value"])
def test_shap_values_add_up_to_the_forecast(history, models, name):
    made = answer(models[name], history, None)
    shap = Explanation.read(made["explanation"])
    np.testing.assert_allclose(shap.base + shap.values.sum(axis=1), made["forecast"], atol=2e-3)
    assert set(shap.importance().index[:2]) == {"population group", "location"}
    assert not shap.values["population group"][made["stratum_id"] == "OVERALL"].any()
    assert answer(models[name], history, {"reasons": False})["reasons"].isna().all()


def test_a_stray_row_of_a_later_year_moves_only_its_own_series(history, model):
    own = "location == 'OH' and stratum_id == 'MALE' and question_id == 'Q036'"
    stray = history.query(f"{own} and year == 2021").assign(year=2023)
    both = pd.concat([history, stray], ignore_index=True)
    before, after = (answer(model, rows, {"reasons": False}) for rows in (history, both))
    assert after.query(own)["year"].tolist() == [2024, 2025, 2026]
    pd.testing.assert_frame_equal(after.query(f"not ({own})"), before.query(f"not ({own})"))
    two = pd.concat([both, stray.assign(location="TX")])
    assert feature_years(two) == feature_years(history)
    assert split_years(two, SETTINGS) == split_years(history, SETTINGS)


def test_another_question_is_forecast_from_its_own_last_year(history, model):
    inactivity = history.query("question_id == 'Q047' and year < 2021")
    made = answer(model, inactivity, {"question": "q047", "horizon": 1}).merge(history)
    assert (set(made["question_id"]), set(made["year"])) == ({"Q047"}, {2021})
    assert 0.8 < made.dropna().eval("low <= value <= high").mean() < 0.98
    with pytest.raises(InputError, match="one of Q036, Q037, Q047"):
        answer(model, history, {"question": "Q018"})


def test_a_question_of_every_other_year_is_backtested_two_years_ahead(history):
    rows = backtest_question(history[history["year"] % 2 == 1], "Q047")
    assert (set(rows["year"]), set(rows["horizon"])) == ({2019, 2021}, {2})
    assert backtest_question(history[history["year"] == 2021], "Q047").empty


def test_healthnet_reads_neighbours_and_the_other_questions(tables, model):
    features = tables[0].replace({"location": {"VT": "NM"}})  # it borders on Texas
    rows = features[features["year"] == 2022]
    texas = (rows["location"] == "TX").to_numpy()

    def corrections(features):
        return model.learners["healthnet"].predict(Windows.of(rows, features, 4))[texas]

    next_door = features.assign(
        inactivity_surprise=features.eval("inactivity_surprise + 3 * (location == 'NM')")
    )
    assert Maps(rows).adjacency.nonzero().tolist() == [[0, 1], [1, 0], [1, 3], [3, 1]]
    assert (corrections(features) != corrections(next_door)).mean() > 0.9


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
