"""`phflow study text`: baselines and ablations over seeds, or the champion on another corpus."""

from functools import partial

import pandas as pd

from data_contracts.errors import InputError
from data_contracts.text import CORPUS, TEXTS
from phmodels.emotion import experiments
from phmodels.emotion.candidates import CHOSEN_BY, PAPER
from phmodels.emotion.scores import label_scores
from pipelines.home import qualified
from pipelines.prediction import read_files
from pipelines.registry.scoring import score
from pipelines.step import Result, Step
from pipelines.studies.runner import SEEDS, Study, Trial
from pipelines.studies.statistics import over_seeds, paired
from pipelines.text.domain import MODEL, TEXT
from pipelines.text.encoder import learning_identity


def run(step: Step, sources: dict[str, str]) -> Result:
    return _on_another_corpus(step, sources) if sources else _over_seeds(step)


def _over_seeds(step: Step) -> Result:
    step.require_current([TEXTS, CORPUS])
    corpus = step.tables.read(CORPUS)
    inputs = [step.tables.contents(CORPUS).digest, learning_identity(step)]
    study = Study(step.tables, TEXT.name, inputs, experiments.__name__)
    methods = list(experiments.methods(step.settings.text.learning, sorted(set(corpus["label"]))))
    rows = study.run(
        [
            Trial(
                {"method": name, "seed": seed}, partial(experiments.trial, corpus, model, own, seed)
            )
            for seed in SEEDS
            for name, model, own in methods
        ]
    )
    table = over_seeds(rows, ["method"], [CHOSEN_BY, "accuracy", "macro_f1", "mrr"])
    table = table.drop(columns=[f"{CHOSEN_BY}_margin", "mrr_margin"])
    table["p_holm"] = paired(rows, "macro_f1", against=PAPER)["p_holm"]
    return Result(
        summary=f"Test scores over {len(SEEDS)} seeds, with 95% margins; p compares macro-F1 with "
        f"{PAPER}'s. The trials took {study.seconds / 60:,.1f} minutes.",
        scores=table.round(3).reset_index().to_dict("records"),
    )


def _on_another_corpus(step: Step, sources: dict[str, str]) -> Result:
    name = qualified(MODEL.name, step.dataset)
    champion = step.registry.version(name, "champion")
    rows = read_files(TEXT, sources, step.tables, step.settings)[TEXTS].dropna(subset="label")
    if rows.empty:
        raise InputError("No text in these files has a label to compare with.")
    rows = rows.assign(label=rows["label"].str.lower(), split=rows["split"].fillna("all"))
    reply = score(step.registry, champion, rows[["text"]].drop_duplicates(), {"every_label": True})
    found = reply.pivot(index="text", columns="label", values="probability")
    found.columns = found.columns.str.lower()
    usable = rows[rows["label"].isin(found.columns)]
    if usable.empty:
        raise InputError(f"No text in these files has one of the labels of {name}.")
    scores = pd.DataFrame(
        {"split": split, "texts": len(own)} | label_scores(own["label"], found.loc[own["text"]])
        for split, own in usable.groupby("split")
    )
    seen = usable["text_id"].isin(step.tables.read(CORPUS)["text_id"]).sum()
    return Result(
        summary=f"{name} version {champion.version}. Left out {len(rows) - len(usable):,} text(s) "
        f"with a label that it lacks; {seen:,} of the rest are also in its own corpus.",
        scores=scores.round(4).to_dict("records"),
    )
