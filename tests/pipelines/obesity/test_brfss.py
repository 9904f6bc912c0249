import pandas as pd
import pytest

from data_contracts.brfss import ESTIMATES
from data_contracts.errors import InputError
from phmodels.forecasting.scores import leaderboard
from phmodels.obesity.backtest import backtest_years
from phmodels.obesity.candidates import CANDIDATES, TASK
from phmodels.obesity.features import build_features
from phmodels.obesity.forecasting import Forecasters
from phmodels.obesity.settings import ObesitySettings
from phmodels.obesity.years import feature_years, scored, split_years
from pipelines.obesity.brfss import BRFSS
from pipelines.obesity.sample import sample_export
from tests.support.homes import real
from tests.support.reading import read_source

EXPORT = sample_export(["OH", "TX"], range(2019, 2021))


@pytest.fixture
def read(home, tmp_path):
    def read(**exports):
        for name, export in exports.items():
            export.to_csv(tmp_path / f"in/{name}.csv", index=False)
        return read_source(BRFSS, home, tmp_path / "in")[0][ESTIMATES.name]

    (tmp_path / "in").mkdir()
    return read


def test_suppressed_values_stay_missing_with_the_reason(read):
    table = read(export=EXPORT)
    assert table["value"].isna().sum() == EXPORT["Data_Value"].isna().sum() > 0
    assert (table["value"].isna() == table["missing_reason"].str.contains("insufficient")).all()


def test_the_older_layout_gives_the_same_rows(read):
    older = EXPORT.rename(columns={"Sex": "Gender"}).replace({"Sex": "Gender", "-": "~"})
    pd.testing.assert_frame_equal(read(export=older), read(export=EXPORT))


def test_in_a_folder_the_export_that_reaches_furthest_wins(read):
    table = read(a=EXPORT.assign(Sample_Size=2), b=EXPORT.query("YearStart == 2019"))
    assert set(table["sample_size"]) == {2}


@pytest.mark.parametrize(
    ("values", "message"), [(EXPORT["Data_Value"] / 100, "fractions"), (None, "no number")]
)
def test_a_column_that_is_wrong_as_a_whole_is_refused(read, values, message):
    with pytest.raises(InputError, match=message):
        read(export=EXPORT.assign(Data_Value=values))


@pytest.mark.parametrize(
    ("file", "bad"), [("export_2011-2021.csv.gz", 0), ("older_export_2011-2019.csv.gz", 9)]
)
def test_a_real_export_is_read_as_pandas_reads_it(home, file, bad):
    tables, quarantined = read_source(BRFSS, home, real(f"brfss/{file}"))
    table, plain = tables[ESTIMATES.name], pd.read_csv(real(f"brfss/{file}"))
    assert [row["reason"] for row in quarantined] == ["stratum_id is empty"] * bad
    assert (len(table), table["question_id"].nunique()) == (len(plain) - bad, 9)
    assert table["value"].sum() == pytest.approx(plain["Data_Value"].sum())
    assert table["sample_size"].sum() == plain["Sample_Size"].sum()


def test_the_real_backtest_meets_its_targets(home):
    history = read_source(BRFSS, home, real("brfss/export_2011-2021.csv.gz"))[0][ESTIMATES.name]
    features, settings = build_features(history, feature_years(history)), ObesitySettings()
    forecasters = Forecasters(CANDIDATES, features, scored(history), settings)
    parts = split_years(history, settings)
    board = leaderboard(TASK, backtest_years(forecasters, parts, parts))
    assert set(board["n"]) == {3999}
    assert board["mae"][["last-value", "pooled-ridge"]].round(2).tolist() == [3.13, 2.43]
    assert 2.2 < board["mae"].iloc[0] <= 2.42  # sampling noise alone costs 2.0; less is a leak
    assert board["mae"]["jth-sta"] < 2.55
    assert 0.87 <= board["coverage"].iloc[0] <= 0.93
