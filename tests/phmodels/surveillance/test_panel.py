import pandas as pd
import pytest

from data_contracts.errors import InputError
from phmodels.surveillance.panel import Panel, chosen_indicators, default_edges


def series(*dates, location="A", indicator="cases"):
    values = {"date": pd.to_datetime(list(dates)), "value": range(1, len(dates) + 1)}
    return pd.DataFrame(values).assign(location=location, indicator=indicator)


@pytest.mark.parametrize(
    ("dates", "unit", "following"),
    [
        (("2020-12-12", "2020-12-19", "2020-12-26", "2021-01-09"), "week", "2021-01-16"),
        (("2023-10-31", "2023-11-30", "2023-12-31", "2024-02-29"), "month", "2024-03-31"),
        (("2023-01-01", "2023-04-01", "2023-07-01", "2024-01-01"), "quarter", "2024-04-01"),
        (("2017-07-01", "2018-07-01", "2019-07-01", "2021-07-01"), "year", "2022-07-01"),
    ],
)
def test_a_gap_stays_a_gap_and_the_calendar_goes_on(dates, unit, following):
    panel = Panel.of(series(*dates), ["cases"])
    assert panel.cadence.unit == unit
    assert panel.values.ravel().nan_to_num(-1).tolist() == [1, 2, 3, -1, 4]
    assert panel.calendar[5] == pd.Timestamp(following)


def test_a_panel_past_the_limit_is_refused_before_it_is_built():
    rows = [series("1950-01-07", "2024-01-06", "2024-01-13", "2024-01-20")]
    rows.append(series(*["2024-01-06"] * 6000, location=[str(n) for n in range(6000)]))
    with pytest.raises(InputError, match=r"6,001 series of 3,8\d\d weeks are too many"):
        Panel.of(pd.concat(rows), ["cases"])


def test_borders_join_states_but_not_countries_with_the_same_codes():
    def neighbours(*codes):
        panel = Panel.of(pd.concat(series("2020", "2021", location=c) for c in codes), ["cases"])
        ends = panel.adjacency(default_edges(panel.locations)).indices().numpy()
        return {(panel.locations[a], panel.locations[b]) for a, b in ends.T if a < b}

    assert neighbours("HI", "IL", "IN", "NY", "NYC") == {("IL", "IN"), ("NY", "NYC")}
    assert neighbours("FR", "IL", "IN", "JP") == set()


def test_ilinets_denominators_are_forecast_only_when_asked_for():
    names = ("ili_percent", "ili_visits", "providers")
    rows = pd.concat(series("2020", indicator=name) for name in names)
    assert chosen_indicators(rows, []) == ["ili_visits", "ili_percent"]
    assert chosen_indicators(rows, ["providers"]) == ["providers"]
    with pytest.raises(InputError, match=r"flu has no values\. There are: ili_percent, ili_v"):
        chosen_indicators(rows, ["flu"])
