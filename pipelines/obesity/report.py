"""The facts of the obesity report; its words are in `obesity.html.jinja`."""

from typing import Any

import pandas as pd

from data_contracts.brfss import ESTIMATES, QUESTIONS, TOTAL
from data_contracts.brfss import OBESITY as QUESTION
from data_contracts.obesity import BACKTEST, FORECASTS, OTHER_BACKTEST
from data_contracts.places import NATION, PLACES
from phmodels.forecasting.scores import judged, scores_by
from phmodels.obesity.candidates import CANDIDATES, NAIVE, POOLED, TASK
from pipelines.obesity import charts
from pipelines.obesity.domain import MODEL, OBESITY, REPORT
from pipelines.reports.forecasting import forecast_facts
from pipelines.reports.page import write_page
from pipelines.reports.state_map import state_map
from pipelines.step import Result, Step


def write_report(step: Step) -> Result:
    estimates, backtest, forecasts = (step.tables.read(t) for t in (ESTIMATES, BACKTEST, FORECASTS))
    facts = forecast_facts(step, TASK, MODEL, backtest, forecasts, "points")
    in_use = backtest["candidate"] == facts["model"]["candidate"]
    # The page shows one survey's forecasts. A series that already has a later year is only counted.
    origin = forecasts["year"] - forecasts["horizon"]
    forecasts, early = forecasts[origin == origin.min()], forecasts[origin > origin.min()]
    history = estimates[
        (estimates["question_id"] == QUESTION) & (estimates["year"] <= origin.min())
    ]
    # The nation leads the report; in a table without it, the best-covered location does.
    covered = forecasts["location"].value_counts()
    lead = NATION if NATION in covered else str(covered.idxmax())
    totals = [rows[rows["stratum_id"] == TOTAL] for rows in (history, forecasts)]
    places = _places(*totals)
    return write_page(
        step,
        OBESITY,
        REPORT,
        years=sorted(forecasts["year"].unique()),
        history_years=history.dropna(subset="value")["year"].unique(),
        early=(early["horizon"] == 1).sum(),
        lead_name="the United States" if lead == NATION else PLACES.get(lead, lead),
        lead=next((place for place in places if place["code"] == lead), None),
        places=[place for place in places if place["code"] != NATION],
        descriptions={name: candidate.description for name, candidate in CANDIDATES.items()},
        group_chart=charts.by_group(*(r[r["location"] == lead] for r in (history, forecasts))),
        map=state_map({p["code"]: p["ahead"][0]["forecast"] for p in places}, "Adults (%)"),
        state_chart=charts.by_state(*totals) if places else None,
        scatter=charts.predicted_against_actual(
            judged(TASK, backtest[in_use & (backtest["part"] == "test")])
        ),
        questions=_questions(step.tables.read(OTHER_BACKTEST)),
        **facts,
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
            "ahead": rows.fillna({"reasons": ""}).to_dict("records"),
        }
        for code, rows in forecasts.groupby("location")
    ]
    return sorted(places, key=lambda place: -place["ahead"][0]["forecast"])


def _questions(backtest: pd.DataFrame) -> list[dict[str, Any]]:
    """Each other question's scores for the next year in which it was asked."""
    found = []
    for question, rows in backtest.groupby("question_id"):
        horizon = rows["horizon"].min()
        scores = scores_by(rows[rows["horizon"] == horizon], "candidate").to_dict("index")
        name = QUESTIONS.get(str(question), "")
        about = {"id": question, "name": name, "horizon": horizon, "years": rows["year"].unique()}
        found.append(about | {"own": scores[POOLED], "naive": scores[NAIVE]})
    return found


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
