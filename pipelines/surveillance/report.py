"""The facts of the surveillance report; its words are in `surveillance.html.jinja`."""

from typing import Any

import numpy as np
import pandas as pd

from data_contracts.places import NATION, PLACES
from data_contracts.surveillance import BACKTEST, EDGES, FORECASTS, OBSERVATIONS
from phmodels.forecasting.scores import scores_by
from phmodels.surveillance.candidates import CANDIDATES, NAIVE, TASK
from phmodels.surveillance.panel import Panel, are_states
from phmodels.surveillance.settings import SurveillanceSettings
from pipelines.reports.forecasting import forecast_facts
from pipelines.reports.page import write_page
from pipelines.reports.state_map import state_map
from pipelines.step import Result, Step
from pipelines.surveillance import charts
from pipelines.surveillance.domain import MODEL, REPORT, SURVEILLANCE
from pipelines.surveillance.training import prepared

_DRAWN, _LISTED = 12, 200


def write_report(step: Step) -> Result:
    settings = SurveillanceSettings.model_validate(step.last(BACKTEST).settings)
    forecaster, _ = prepared(step, settings)
    panel, backtest, forecasts = forecaster.panel, *map(step.tables.read, (BACKTEST, FORECASTS))
    served = [name for name in panel.indicators if (forecasts["indicator"] == name).any()]
    served = served or [forecasts["indicator"].iloc[0]]  # a champion kept from other settings
    own = forecasts[(forecasts["indicator"] == served[0])]
    states = own[own["location"] != NATION] if own["location"].nunique() > 1 else own
    facts = forecast_facts(step, TASK, MODEL, forecaster.leading(backtest), states, served[0])
    facts["parts"] = {part: [day[:10] for day in ends] for part, ends in facts["parts"].items()}
    names = PLACES | {"NYC": "New York City"} if are_states(panel.locations) else {}
    observed = step.tables.read(OBSERVATIONS)
    return write_page(
        step,
        SURVEILLANCE,
        REPORT,
        period=panel.cadence.unit,
        origin=panel.dates[-1],
        dates=sorted(own["date"].unique()),
        lead=panel.indicators[0],
        indicators=[_indicator(observed, forecasts, name, panel, names) for name in served],
        descriptions={name: candidate.description for name, candidate in CANDIDATES.items()},
        other_scores=_other_scores(backtest, panel, facts["model"]["candidate"]),
        locations=len(panel.locations),
        scored=len(forecaster.scored),
        counted=int(panel.counted.sum()),
        has_city="NYC" in panel.locations,
        own_graph=bool(step.tables.contents(EDGES).rows),
        isolated=len(panel.locations) - len(forecaster.adjacency.indices()[0].unique()),
        missing=panel.values.isnan().float().mean().item(),
        never=sorted(set(observed["location"]) - set(panel.locations)),
        stopped=forecasts[forecasts["stopped"]].groupby("location")["last_reported"].min(),
        names=names,
        **facts,
    )


def _indicator(
    observed: pd.DataFrame, forecasts: pd.DataFrame, name: str, panel: Panel, names: dict[str, str]
) -> dict[str, Any]:
    """One indicator's section. The largest locations come first, and the nation before them."""
    history, ahead = (rows[rows["indicator"] == name] for rows in (observed, forecasts))
    values = Panel.of(history, [name], panel.cadence)
    past = pd.DataFrame(values.values[..., 0].T.numpy(), values.dates, values.locations)
    horizon = ahead["horizon"].max()
    sizes = ahead.groupby("location")["forecast"].mean().abs()
    middling = (sizes[sizes.index != NATION] if len(sizes) > 1 else sizes).median()
    sizes[sizes.index == NATION] = np.inf
    order = sizes.sort_values(ascending=False, kind="stable").index
    shown = sorted({1, min(4, horizon), horizon})
    table = ahead[ahead["horizon"].isin(shown)].groupby("location")
    newest = past.ffill().iloc[-1]
    first = ahead[(ahead["horizon"] == 1) & ~ahead["stopped"]]
    mapped = dict(zip(first["location"], first["forecast"], strict=True))
    recent = past.iloc[-max(int(1.5 * panel.cadence.per_year), 3 * horizon) :]
    titles = {code: names.get(code, code) for code in order[:_LISTED]}
    return {
        "name": name,
        "digits": 0 if middling >= 50 else 2 if middling >= 0.1 else 5,
        "horizons": shown,
        "count": len(order),
        "drawn": min(_DRAWN, len(order)),
        "chart": charts.by_location(recent, ahead, dict(list(titles.items())[:_DRAWN])),
        "map": state_map(mapped, name) if names and len(order) > 1 else None,
        "rows": [
            {
                "name": title,
                "value": newest[code],
                "ahead": table.get_group(code).to_dict("records"),
            }
            for code, title in sorted(titles.items(), key=lambda pair: pair[1])
        ],
    }


def _other_scores(backtest: pd.DataFrame, panel: Panel, champion: str) -> list[dict[str, Any]]:
    rows = backtest[(backtest["part"] == "test") & (backtest["indicator"] != panel.indicators[0])]
    found = []
    for name, own in rows[rows["candidate"].isin([champion, NAIVE])].groupby("indicator"):
        scores = scores_by(own, "candidate").to_dict("index")
        found.append({"name": name, "own": scores[champion], "naive": scores[NAIVE]})
    return found
