"""Choosing among a domain's candidates, registering them, and moving the champion."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from mlflow.entities.model_registry import ModelVersion
from pydantic import ValidationError

from data_contracts.contract import Contract
from data_contracts.errors import InputError
from phmodels.serving import Model
from pipelines.domain import ModelSpec
from pipelines.errors import PassingError
from pipelines.hashing import MODEL_CODE, hash_code
from pipelines.home import qualified
from pipelines.progress import log
from pipelines.registry.card import description, model_card
from pipelines.registry.champions import Champions
from pipelines.registry.interface import can_replace, interface
from pipelines.registry.packaging import package, signature
from pipelines.registry.promotion import Champion, gate
from pipelines.registry.provenance import ERASED, store_id
from pipelines.registry.runs import Run
from pipelines.step import Result, Step
from pipelines.storage.tables import now


@dataclass(frozen=True)
class Contest:
    spec: ModelSpec
    scores: pd.DataFrame
    """A row per candidate, for the record. They play no part in the choice."""
    losses: Mapping[Any, float]
    """Each candidate's validation loss; the lowest wins."""
    naive: str
    settings: dict[str, Any]
    fit: Callable[[list[str]], Mapping[str, Model]]
    """Fits these candidates on all labelled data."""
    rerun: Callable[[str, dict[str, Any]], float]
    """The validation loss of a candidate with other settings, on today's data."""
    about: Callable[[str], str]
    """The domain's part of a candidate's model card."""
    task: object = None
    """What is predicted, where settings decide that. Another task counts as another signature."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """What building a request must know of a version."""
    unfit: Collection[str] = ()
    """Candidates that cannot serve the whole signature, and so cannot win."""


def crown(step: Step, contest: Contest) -> Result:
    """Register the best candidate and the paper's model, and put the best through the gate."""
    registry, name = step.registry, qualified(contest.spec.name, step.dataset)
    if step.again:
        return _register_again(step, contest, name, step.again.tags["candidate"])
    losses = {name: loss for name, loss in contest.losses.items() if name not in contest.unfit}
    best = min(losses, key=losses.__getitem__)
    candidates = list(dict.fromkeys([contest.spec.paper, best]))
    # A run that was cut short, or an earlier one with these very inputs, has made some already.
    same_work = registry.versions_tagged(name, "fingerprint", step.fingerprint)
    versions = {found.tags["candidate"]: str(found.version) for found in same_work}
    if missing := [candidate for candidate in candidates if candidate not in versions]:
        for candidate, model in contest.fit(missing).items():
            versions[candidate] = _register(step, contest, name, candidate, model)

    winner, champions = (
        registry.version(name, versions[best]),
        Champions(registry, step.tables, name),
    )
    verdict = gate(
        contest.losses[best],
        contest.losses[contest.naive],
        _champion(champions, contest, winner),
    )
    registry.client.set_model_version_tag(name, versions[best], "gate", verdict.description)
    for candidate in candidates:
        registry.set_alias(name, candidate, versions[candidate])
    if not verdict.passed:
        verdict.description += f". `phflow promote {name} {versions[best]}` overrides this"
    elif champions.current != versions[best]:
        champions.move(versions[best], "gate", verdict.description)
    standing = (
        "is champion" if verdict.passed else f"was not promoted over version {champions.current}"
    )
    run = registry.client.get_run(winner.run_id).info
    return Result(
        summary=f"{name} version {versions[best]} ({best}) {standing}",
        figures={"version": int(versions[best]), "candidate": best},
        checks={"promotion_gate": verdict},
        mlflow={
            "mlflow_model": f"/#/models/{name}/versions/{versions[best]}",
            "mlflow_run": Run(registry.client, run.experiment_id, run.run_id).link,
        },
    )


def _register_again(step: Step, contest: Contest, name: str, candidate: str) -> Result:
    if candidate not in contest.losses:
        raise InputError(f"This release no longer has the method {candidate}.")
    number = _register(step, contest, name, candidate, contest.fit([candidate])[candidate])
    return Result(
        summary=f"{name} version {number} ({candidate})", figures={"version": int(number)}
    )


def _provenance(step: Step) -> dict[str, str]:
    """All that retraining needs."""
    tables = [table for table in step.reads if isinstance(table, Contract)]
    versions = {
        t.name: step.tables.version(t) for t in (*tables, *step.sources) if step.tables.files(t)
    }
    tags = {
        "table_versions": json.dumps(versions),
        "store": store_id(step.tables),
        "trained_at": (step.tables.past.time if step.tables.past else now()).isoformat(),
        "phflow_version": version("phflow"),
        "code": hash_code(*MODEL_CODE),
    }
    if step.again:
        return tags | {
            "retrained_from": str(step.again.version),
            "retrained_fingerprint": step.fingerprint,
        }
    return tags | {"fingerprint": step.fingerprint}


def _register(step: Step, contest: Contest, name: str, candidate: str, model: Model) -> str:
    tags = {
        **contest.tags,
        "candidate": candidate,
        "dataset": step.dataset,
        "settings": json.dumps(contest.settings),
        "signature": interface(signature(model), model.request.schema.types, contest.task),
        **_provenance(step),
    }
    card = model_card(name, model, contest.about(candidate), step.settings.synthetic)
    params = {"candidate": candidate, **contest.settings}
    with (
        step.registry.run(name, f"final {candidate}", params) as run,
        TemporaryDirectory(dir=step.home.scratch) as scratch,
    ):
        run.log(contest.scores.T[candidate].to_dict())
        folder = package(model, card, Path(scratch))
        return step.registry.register(name, run, folder, tags, description(card))


def _champion(champions: Champions, contest: Contest, winner: ModelVersion) -> Champion | None:
    if not champions.current:
        return None
    champion = champions.registry.version(champions.name, "champion")

    def loss_today() -> float:
        candidate, settings = champion.tags["candidate"], json.loads(champion.tags["settings"])
        if candidate not in contest.losses:  # a method that this release no longer has
            return float("inf")
        if (settings := _on_device_of(contest.settings, settings)) == contest.settings:
            return contest.losses[candidate]
        log.info("%s: fitting the champion's settings again, to compare", champions.name)
        try:
            return contest.rerun(candidate, settings)
        except PassingError:
            raise
        except (InputError, ValidationError) as error:  # such as an encoder's folder that is gone
            log.warning("The champion's settings can no longer be used. %s", error)
            return float("inf")

    return Champion(
        str(champion.version),
        can_replace(champions.registry, winner, champion, contest.task),
        loss_today,
        champions.is_pinned,
        ERASED in champion.tags,
    )


def _on_device_of(ours: Any, theirs: Any) -> Any:
    """Their settings with our `device`: a champion may have been trained on another machine."""
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs
    return {
        name: ours.get(name, value) if name == "device" else _on_device_of(ours.get(name), value)
        for name, value in theirs.items()
    }
