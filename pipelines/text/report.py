"""The facts of the text report; its words are in `text.html.jinja`."""

import json

import pandas as pd

from data_contracts.text import CORPUS, PREDICTIONS, SPLITS
from phmodels.emotion.candidates import CANDIDATES, CHOSEN_BY, PAPER, TF_IDF
from phmodels.emotion.scores import accuracy, confusion, f1_by_label, intervals, macro_f1
from pipelines.home import qualified
from pipelines.reports.page import write_page
from pipelines.step import Result, Step
from pipelines.text import charts
from pipelines.text.domain import MODEL, REPORT, TEXT

MOST_DRAWN = 12
"""With more labels than this, a confusion matrix cannot be read."""


def write_report(step: Step) -> Result:
    corpus, predictions = step.tables.read(CORPUS), step.tables.read(PREDICTIONS)
    name, version = qualified(MODEL.name, step.dataset), predictions["model_version"].iloc[0]
    tags = step.registry.version(name, str(version)).tags
    # An earlier champion may have learned a label in other letter case.
    spelling = {label.lower(): label for label in corpus["label"].unique()}
    predictions["label"] = predictions["label"].map(lambda own: spelling.get(own.lower(), own))
    tested, unlabelled = predictions.dropna(subset="actual"), predictions.query("actual.isna()")
    counts = confusion(tested["actual"], tested["label"])
    return write_page(
        step,
        TEXT,
        REPORT,
        model={"name": name, "version": version, "candidate": tags["candidate"]},
        from_this_training=tags["fingerprint"] == step.fingerprint_of(MODEL),
        settings=json.loads(tags["settings"]),
        parts=step.last(CORPUS).figures,
        scores={
            score.__name__: score(counts.to_numpy()).round(4) for score in (accuracy, macro_f1)
        },
        intervals=intervals(counts.to_numpy()),
        labels=_by_label(corpus, counts, unlabelled).to_dict("index"),
        unlabelled=len(unlabelled),
        confusions=charts.confusions(counts) if len(counts) <= MOST_DRAWN else None,
        calibration=charts.calibration(tested["probability"], tested["label"] == tested["actual"]),
        board={row["candidate"]: row for row in step.last(MODEL).scores},
        candidates=CANDIDATES,
        chosen_by=CHOSEN_BY,
        paper=PAPER,
        tf_idf=TF_IDF,
    )


def _by_label(corpus: pd.DataFrame, counts: pd.DataFrame, unlabelled: pd.DataFrame) -> pd.DataFrame:
    hits = pd.Series(counts.to_numpy().diagonal(), counts.index)
    sizes = pd.crosstab(corpus["label"], corpus["split"])[list(SPLITS)]
    return sizes.assign(
        precision=hits / counts.sum(),
        recall=hits / counts.sum(axis=1),
        f1=pd.Series(f1_by_label(counts.to_numpy()), counts.index),
        given=unlabelled["label"].value_counts().reindex(sizes.index, fill_value=0),
    )
