"""The facts of the disaster report; its words are in `disaster.html.jinja`.

EM-DAT's rows may not be passed on, so of that source the report has only scores and totals.
"""

import json
from typing import Any

import pandas as pd

from data_contracts.contract import Contract
from data_contracts.disaster import (
    EVENTS,
    FORECAST_BACKTEST,
    FORECASTS,
    OUTCOMES,
    RISK_BACKTEST,
    RISKS,
)
from data_contracts.disaster_sources import UNOSAT
from phmodels.disaster import forecaster, risk_backtest
from phmodels.disaster.candidates import DETECTORS, FORECAST_CANDIDATES, PAPER, RISK_CANDIDATES
from phmodels.disaster.settings import Severity
from pipelines.disaster import charts, gazetteer
from pipelines.disaster.domain import DISASTER, FORECAST_MODEL, REPORT, RISK_MODEL
from pipelines.disaster.risk_training import meanings
from pipelines.domain import ModelSpec
from pipelines.home import qualified
from pipelines.reports.page import write_page
from pipelines.step import Result, Step

NAMES = {"fema": "FEMA declarations", "usgs": "USGS earthquakes", "emdat": "EM-DAT disasters"}
_RECENT, _LISTED = pd.Timedelta(days=365), 8
_TABLES = (EVENTS, OUTCOMES, RISKS, RISK_BACKTEST, FORECASTS, FORECAST_BACKTEST)
Facts = dict[str, Any]


def write_report(step: Step) -> Result:
    tables = {table: step.tables.read(table) for table in _TABLES}
    risk = _champion(step, RISK_MODEL, tables[RISKS])
    forecast = _champion(step, FORECAST_MODEL, tables[FORECASTS])
    sections = []
    for source in NAMES:
        own = {table: rows[rows["source"] == source] for table, rows in tables.items()}
        if len(own[EVENTS]):
            sections.append(_section(step, source, own, risk, forecast))
    return write_page(
        step,
        DISASTER,
        REPORT,
        sections=sections,
        risk=risk,
        forecast=forecast,
        methods=RISK_CANDIDATES | DETECTORS,
        forecasters=FORECAST_CANDIDATES,
        paper=PAPER,
        recall=risk_backtest.RECALL,
        places_credit=gazetteer.CREDIT,
    )


def _section(
    step: Step,
    source: str,
    tables: dict[Contract, pd.DataFrame],
    risk: Facts | None,
    forecast: Facts | None,
) -> Facts:
    events, is_public = tables[EVENTS], source != "emdat"
    recent = tested = ahead = None
    severe = meanings(Severity.model_validate(step.last(OUTCOMES).settings))[source]
    # The gate keeps a champion whose outcome differs from today's; its chances are not these.
    outdated = bool(risk and risk["severe"][source] != severe)
    if is_public and not outdated and len(scored := events.merge(tables[RISKS])):
        recent = _recent(scored, step.tables.read(UNOSAT))
    if risk and len(tables[RISK_BACKTEST]):
        tested = _tested(tables[RISK_BACKTEST], risk["candidate"], is_public)
    if forecast and len(tables[FORECASTS]) and len(tables[FORECAST_BACKTEST]):
        ahead = _ahead(tables[FORECASTS], tables[FORECAST_BACKTEST], forecast["candidate"])
    return {
        "name": NAMES[source],
        "is_public": is_public,
        "events": len(events),
        "years": events["time"].dt.year.unique(),
        "placed": events["placed_by"].fillna("nothing").value_counts().to_dict(),
        "unknown": tables[OUTCOMES]["severe"].isna().mean(),
        "severe": severe,
        "outdated": outdated,
        "recent": recent,
        "tested": tested,
        "ahead": ahead,
    }


def _champion(step: Step, model: ModelSpec, predictions: pd.DataFrame) -> Facts | None:
    if predictions.empty:
        return None
    name, version = qualified(model.name, step.dataset), predictions["model_version"].iloc[0]
    tags = step.registry.version(name, str(version)).tags
    is_current = tags["fingerprint"] == step.fingerprint_of(model)
    return {
        "name": name,
        "version": version,
        "candidate": tags["candidate"],
        "is_current": is_current,
        "severe": json.loads(tags.get("severe", "{}")),
    }


def _recent(scored: pd.DataFrame, damage: pd.DataFrame) -> Facts:
    newest = scored["time"].max()
    recent = scored[scored["time"] > newest - _RECENT].sort_values("priority", ascending=False)
    is_domestic = (scored["source"] == "fema").all()
    # One earthquake sequence would fill the list, so each area is listed once.
    top = (recent if is_domestic else recent.drop_duplicates("area")).head(_LISTED)
    extent = charts.UNITED_STATES if is_domestic else charts.WORLD
    land = gazetteer.zip_codes() if is_domestic else gazetteer.towns()
    return {
        "until": newest,
        "count": len(recent),
        "by_area": not is_domestic,
        "expected": recent["probability"].sum(),
        "top": top.fillna({"title": ""}).to_dict("records"),
        "map": charts.event_map(recent, top, land, damage, extent),
        "off_map": sorted(set(recent.loc[~charts.within(recent, extent), "area"])),
    }


def _tested(rows: pd.DataFrame, champion: str, is_public: bool) -> Facts:
    """An alert is a probability above the one that found `RECALL` of validation's severe events."""
    rows = rows.astype({"severe": bool})
    board, own = (
        risk_backtest.leaderboard(rows).droplevel("source"),
        rows[rows["candidate"] == champion],
    )
    validation, test = (own[own["part"] == part] for part in ("validation", "test"))
    threshold = validation.loc[validation["severe"], "probability"].quantile(
        1 - risk_backtest.RECALL
    )
    alert = test["probability"] >= threshold
    return {
        "board": board.to_dict("index"),
        "years": test["time"].dt.year.unique(),
        "threshold": threshold,
        "alerts": alert.sum(),
        "found": (alert & test["severe"]).sum(),
        "timeline": charts.alert_timeline(test, threshold) if is_public else None,
        "curves": charts.precision_recall(rows[rows["part"] == "test"], champion),
    }


def _ahead(forecasts: pd.DataFrame, backtest: pd.DataFrame, champion: str) -> Facts:
    first = forecasts[forecasts["horizon"] == 1]
    test = backtest[(backtest["candidate"] == champion) & (backtest["part"] == "test")]
    return {
        "period": pd.Timestamp(first["period"].iloc[0]),
        "total": first["expected"].sum(),
        "top": first.nlargest(6, "expected").to_dict("records"),
        "board": forecaster.leaderboard(backtest).droplevel("source").to_dict("index"),
        "months": test["period"].tolist(),
        "chart": charts.monthly_totals(test, forecasts.groupby("period")["expected"].sum()),
    }
