"""Labelling tweets against the Transformers pipeline, and through MLflow and the command line."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import transformers

from benchmarks.measure import REAL_DATA, Figure, phflow, seconds
from phmodels.emotion.model import TextModel
from phmodels.emotion.settings import Learning
from phmodels.serving import answer
from pipelines.home import Home
from pipelines.prediction import prepare

MODEL = "text-emotion"


def run(scratch: Path, encoder: str = Learning().encoder) -> Iterator[Figure]:
    """The model is fitted on few texts, as its speed does not depend on how well it learned."""
    tweets = pd.read_csv(REAL_DATA / "texts/tweeteval_emotion.csv.gz").query("split == 'train'")
    home, labelled, bare_texts = (
        Home(scratch / "home").create(),
        scratch / "a.csv",
        scratch / "b.csv",
    )
    tweets[["text", "label"]].head(300).to_csv(labelled, index=False)
    tweets[["text"]].tail(1000).to_csv(bare_texts, index=False)
    home.settings_file.write_text(f"[text.learning]\nencoder = '{encoder}'\ntraining.epochs = 1")
    refresh = partial(phflow, home.root, "refresh", "text", "--source", f"texts={labelled}")

    first = refresh("--offline")
    yield first.figure("first refresh of 300 tweets, one epoch")
    yield Figure("unchanged refresh", refresh("--offline").seconds, "first", first.seconds)
    used = phflow(home.root, "predict", MODEL, "--source", f"texts={bare_texts}")
    yield Figure("phflow predict, 1,000 tweets", used.seconds)

    registry, version, rows, _, _ = prepare(home, MODEL, {"texts": str(bare_texts)})
    folder = registry.download(version, scratch)
    served, bare = mlflow.pyfunc.load_model(str(folder)), TextModel.load(folder / "artifacts/model")
    peer = transformers.pipeline("text-classification", encoder, device="cpu")
    for what, request, repeats in (("1 tweet", rows.head(1), 10), ("1,000 tweets", rows, 1)):
        direct = seconds(partial(answer, bare, request, None), repeats)
        through_mlflow = seconds(partial(served.predict, request), repeats)
        theirs = seconds(partial(peer, list(request["text"]), batch_size=32), repeats)
        yield Figure(what, direct, "pipeline, batches of 32", theirs)
        yield Figure(f"pyfunc, {what}", through_mlflow, "bare model", direct)
