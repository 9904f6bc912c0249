"""Building the two models' requests, from the home's tables and from new files."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from data_contracts.contract import Contract
from data_contracts.disaster import EVENTS, FIELD, FORECAST_REQUEST, KEY, RISK_REQUEST
from data_contracts.disaster_sources import KNOWLEDGE, UNOSAT
from data_contracts.errors import InputError
from phmodels.disaster.counts import countable
from phmodels.disaster.graph import history_start
from phmodels.disaster.policy import PLACES, Policy, Zone
from phmodels.disaster.scene import days_of
from pipelines.ask import Ask
from pipelines.disaster.completeness import from_magnitude
from pipelines.progress import log


def risk_request(ask: Ask) -> pd.DataFrame:
    """New files' events are scored, with the home's as their history; else the home's are."""
    text = str(ask.params.get("policy", ""))
    if not text.lstrip().startswith("{"):
        own = ask.settings.disaster.policy
        path = Path(text) if text else ask.tables.home.root / Path(own).expanduser()
        text = read_policy(path.expanduser()) if text or own else ""
    policy, rows = _located(Policy.parse(text)), _events_to_score(ask)
    ask.params["policy"] = policy.model_dump_json(exclude_unset=True) if text else ""
    if len(rows) and (unused := policy.unused(rows[~rows["is_history"].astype(bool)])):
        log.warning("These entries of the policy reach no event: %s.", ", ".join(unused))
    return rows


def _located(policy: Policy) -> Policy:
    """Give each point and shape its states, which the model has no map to find."""

    def locate(zone: Zone) -> Zone:
        if zone.states or not zone.points:
            return zone
        from pipelines.disaster.gazetteer import states_of

        longitude, latitude = np.array(zone.points).T
        return zone.model_copy(update={"states": sorted({*states_of(latitude, longitude)} - {""})})

    places = {name: [locate(zone) for zone in getattr(policy, name)] for name in PLACES}
    return policy.model_copy(update={name: zones for name, zones in places.items() if zones})


def _events_to_score(ask: Ask) -> pd.DataFrame:
    stored = _stored(ask)
    if ask.files is None:
        scored = stored.merge(ask.tables.read(FIELD), "left", list(KEY))
        return _request(scored.assign(is_history=False), RISK_REQUEST)

    from pipelines.disaster.events import build_events
    from pipelines.disaster.field import build_field

    new = _large_enough(ask, build_events(ask.read))
    if ask.files.keys() <= {KNOWLEDGE, UNOSAT}:
        new = stored
    layers, damage = (
        _overlaid(ask.tables.read(t), ask.read(t), t.key) for t in (KNOWLEDGE, UNOSAT)
    )
    scored = new.merge(build_field(new, layers, damage), "left", list(KEY)).assign(is_history=False)
    history = stored[stored["source"].isin(new["source"])].assign(is_history=True)
    parts = [_bounded(own) for _, own in _overlaid(history, scored, KEY).groupby("source")]
    return _request(pd.concat(parts or [scored]), RISK_REQUEST)


def forecast_request(ask: Ask) -> pd.DataFrame:
    """New files' events are laid over the home's, and their sources are forecast."""
    events = _stored(ask)
    if ask.files is not None:
        from pipelines.disaster.events import build_events

        new = _large_enough(ask, build_events(ask.read))
        events = _overlaid(events[events["source"].isin(new["source"])], new, KEY)
    parts = [countable(own) for _, own in events.groupby("source")]
    return _request(pd.concat(parts or [events]), FORECAST_REQUEST)


def read_policy(path: Path) -> str:
    """A TOML or JSON file, checked, as the JSON that the model takes."""
    try:
        text = path.read_text("utf-8-sig")
        policy = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except OSError as error:
        raise InputError(f"The policy file {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML or JSON: {error}.") from None
    return Policy.parse(json.dumps(policy, default=str)).model_dump_json(exclude_unset=True)


def _stored(ask: Ask) -> pd.DataFrame:
    """The home's events of the sources that this version learned from."""
    events = ask.tables.read(EVENTS)
    own = events[events["source"].isin(ask.tags["sources"].split())]
    return _large_enough(ask, own, are_asked_for=ask.files is None)


def _large_enough(ask: Ask, events: pd.DataFrame, are_asked_for: bool = True) -> pd.DataFrame:
    least = float(ask.tags["least_magnitude"])
    kept = from_magnitude(events, least).reset_index(drop=True)
    if (smaller := len(events) - len(kept)) and are_asked_for:
        log.warning(
            "Left out %s earthquake(s) under the model's magnitude %g.", f"{smaller:,}", least
        )
    return kept


def _overlaid(old: pd.DataFrame, new: pd.DataFrame, key: tuple[str, ...]) -> pd.DataFrame:
    return pd.concat([old, new]).drop_duplicates(list(key), keep="last").reset_index(drop=True)


def _bounded(events: pd.DataFrame) -> pd.DataFrame:
    events = events.sort_values(["time", "event_id"])
    days, scored = days_of(events["time"]), ~events["is_history"].to_numpy(bool)
    return events.iloc[history_start(days, days[scored].min()) : scored.nonzero()[0][-1] + 1]


def _request(events: pd.DataFrame, contract: Contract) -> pd.DataFrame:
    texts = [column.name for column in contract.columns if column.kind == "text"]
    return events[contract.names].fillna(dict.fromkeys(texts, "")).reset_index(drop=True)
