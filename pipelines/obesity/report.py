"""The facts of the obesity report; its words are in `obesity.html.jinja`."""

from typing import Any

import pandas as pd

from data_contracts.brfss import ESTIMATES, TOTAL
from data_contracts.brfss import OBESITY as QUESTION
from data_contracts.obesity import BACKTEST, FORECASTS
from data_contracts.places import NATION, PLACES
from phmodels.metrics import forecast_scores
from phmodels.obesity.candidates import CANDIDATES, NAIVE, PAPER
from phmodels.obesity.scores import leaderboard
from pipelines.home import qualified
from pipelines.obesity import charts
from pipelines.obesity.domain import MODEL, OBESITY, REPORT
from pipelines.reports.page import write_page
from pipelines.reports.state_map import state_map
from pipelines.step import Result, Step


def write_report(step: Step) -> Result:
    estimates, backtest, forecasts = (step.tables.read(t) for t in (ESTIMATES, BACKTEST, FORECASTS))
    history = estimates[estimates["question_id"] == QUESTION]
    name, version = qualified(MODEL.name, step.dataset), forecasts["model_version"].iloc[0]
    tags, board = step.registry.version(name, str(version)).tags, leaderboard(backtest)
    champion = tags["candidate"] if tags["candidate"] in board.index else board.index[0]
    test = backtest[(backtest["candidate"] == champion) & (backtest["part"] == "test")]
    # The nation leads the report; in a table without it, the best-covered location does.
    covered = forecasts["location"].value_counts()
    lead = NATION if NATION in covered else str(covered.idxmax())
    totals = [rows[rows["stratum_id"] == TOTAL] for rows in (history, forecasts)]
    places = _places(*totals)
    return write_page(
        step,
        OBESITY,
        REPORT,
        model={"name": name, "version": version, "candidate": champion},
        from_this_backtest=tags["fingerprint"] == step.fingerprint_of(MODEL),
        years=sorted(forecasts["year"].unique()),
        history_years=history.dropna(subset="value")["year"].unique(),
        parts={part: rows["year"].unique() for part, rows in backtest.groupby("part")},
        lead_name="the United States" if lead == NATION else PLACES.get(lead, lead),
        lead=next((place for place in places if place["code"] == lead), None),
        places=[place for place in places if place["code"] != NATION],
        board=board.to_dict("index"),
        candidates=CANDIDATES,
        naive=NAIVE,
        paper=PAPER,
        horizons={horizon: forecast_scores(rows) for horizon, rows in test.groupby("horizon")},
        group_chart=charts.by_group(*(r[r["location"] == lead] for r in (history, forecasts))),
        map=state_map({p["code"]: p["ahead"][0]["forecast"] for p in places}, "Adults (%)"),
        state_chart=charts.by_state(*totals) if places else None,
        scatter=charts.predicted_against_actual(test[test["horizon"] == 1]),
        **_gaps(history[history["location"] != NATION]),
    )


def _places(history: pd.DataFrame, forecasts: pd.DataFrame) -> list[dict[str, Any]]:
    """Each location's newest value and forecasts for all adults, highest forecast first."""
    newest = history.dropna(subset="value").groupby("location")[["year", "value"]].last()
    places: list[dict[str, Any]] = [
        {
            "code": code,
            "name": PLACES.get(str(code), code),
            "year": newest["year"][code],
            "value": newest["value"][code],
            "ahead": rows.to_dict("records"),
        }
        for code, rows in forecasts.groupby("location")
    ]
    return sorted(places, key=lambda place: -place["ahead"][0]["forecast"])


def _gaps(history: pd.DataFrame) -> dict[str, Any]:
    suppressed = history["value"].isna()
    published = history.groupby(["location", "year"])["value"].count().unstack(fill_value=0)
    return {
        "estimates": len(history),
        "suppressed": suppressed.mean(),
        "most_suppressed": suppressed.groupby(history["stratum"]).mean().nlargest(3).to_dict(),
        "absent": {
            PLACES.get(str(code), code): list(counts.index[counts == 0])
            for code, counts in published.iterrows()
            if (counts == 0).any()
        },
    }
