"""The baselines that need no encoder. They cannot take prompts, so they are never registered."""

from collections.abc import Sequence

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from phmodels.emotion.scores import label_scores

_STRENGTHS = (1, 4, 16)


class Majority:
    def __init__(self, train: pd.DataFrame) -> None:
        self.shares = train["label"].value_counts(normalize=True).sort_index()

    def probabilities(self, texts: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame(self.shares.to_dict(), index=range(len(texts)))


class TfIdf:
    """The penalty is the one with the best macro-F1 on the validation texts."""

    def __init__(self, train: pd.DataFrame, validation: pd.DataFrame) -> None:
        self.features = make_union(
            TfidfVectorizer(token_pattern=r"\w+|\S", ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        )
        known = self.features.fit_transform(train["text"])
        held_out = self.features.transform(validation["text"])

        def f1(fit: LogisticRegression) -> float:
            found = pd.DataFrame(fit.predict_proba(held_out), columns=fit.classes_)
            return label_scores(validation["label"], found)["macro_f1"]

        fits = (
            LogisticRegression(C=c, class_weight="balanced", max_iter=500).fit(
                known, train["label"]
            )
            for c in _STRENGTHS
        )
        self.fit = max(fits, key=f1)

    def probabilities(self, texts: Sequence[str]) -> pd.DataFrame:
        found = self.fit.predict_proba(self.features.transform(texts))
        return pd.DataFrame(found, columns=self.fit.classes_)


Baseline = Majority | TfIdf
