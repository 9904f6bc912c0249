"""texts → corpus → model → predictions → report.

Each function imports its heavy modules itself, so that loading the definitions stays quick.
"""

from data_contracts.text import CORPUS, PREDICTIONS, SPLITS, TEST, TEXTS
from pipelines.home import qualified
from pipelines.orchestration.loading import source_tables
from pipelines.orchestration.steps import asset
from pipelines.step import Result, Step
from pipelines.text.domain import MODEL, REPORT, TEXT
from pipelines.text.encoder import learning_identity

texts = source_tables(TEXT)


@asset(TEXT, CORPUS, reads=[TEXTS], settings=lambda step: step.settings.text.splitting.model_dump())
def text_corpus(step: Step) -> Result:
    """The labelled texts in training, validation and test parts, with no text in two of them."""
    from phmodels.emotion.corpus import build_corpus

    rows = step.tables.read(TEXTS)
    corpus = build_corpus(rows, step.settings.text.splitting)
    step.tables.replace(CORPUS, corpus)
    sizes = {part: int((corpus["split"] == part).sum()) for part in SPLITS}
    parts = ", ".join(f"{size:,} {part}" for part, size in sizes.items())
    return Result(
        summary=f"{corpus['label'].nunique()} labels; {parts}",
        figures=sizes | {"also_in_a_later_part": int(rows["label"].count()) - len(corpus)},
    )


@asset(
    TEXT,
    MODEL,
    reads=[CORPUS],
    settings=learning_identity,
    checks={
        "beats_tf_idf": "On validation texts, the chosen model's macro-F1 is at least TF-IDF's.",
        "promotion_gate": "The best candidate on validation texts became the champion.",
    },
    trains=True,
)
def text_model(step: Step) -> Result:
    """`text-emotion` in MLflow: the contrastive head over a fine-tuned encoder, and baselines."""
    from pipelines.text.training import train_and_register

    return train_and_register(step)


@asset(TEXT, PREDICTIONS, reads=[TEXTS, CORPUS, MODEL])
def text_predictions(step: Step) -> Result:
    """The champion's label for each test text, and for each text that came without one."""
    import pandas as pd

    from pipelines.registry.scoring import score

    corpus, every = step.tables.read(CORPUS), step.tables.read(TEXTS)
    tested, unlabelled = corpus[corpus["split"] == TEST], every[every["label"].isna()]
    rows = pd.concat([tested, unlabelled], ignore_index=True)
    champion = step.registry.version(qualified(MODEL.name, step.dataset), "champion")
    reply = score(step.registry, champion, rows[["text"]], {})
    step.tables.replace(PREDICTIONS, reply.join(rows[list(TEXTS.key)]).assign(actual=rows["label"]))
    return Result(summary=f"{len(tested):,} test and {len(unlabelled):,} unlabelled text(s)")


@asset(
    TEXT,
    REPORT,
    reads=[CORPUS, PREDICTIONS],
    settings=lambda step: {
        "synthetic": step.settings.synthetic,
        "training": step.fingerprint_of(MODEL),
    },
)
def text_report(step: Step) -> Result:
    """One HTML file to pass on: scores, confusions and calibration. It quotes no text."""
    from pipelines.text.report import write_report

    return write_report(step)
