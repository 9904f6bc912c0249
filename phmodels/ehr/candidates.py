"""The methods that compete to be champion. Importing this loads no numerical library."""

from typing import NamedTuple


class Candidate(NamedTuple):
    """The mean log-odds of some learners."""

    learners: tuple[str, ...]
    description: str


NAIVE, PAPER, CHOSEN = "prevalence", "fusion", "champion"

CANDIDATES = {
    NAIVE: Candidate((), "The same probability for everyone"),
    "decision-tree": Candidate(("tree",), "A decision tree on the structured inputs"),
    "gbm": Candidate(("gbm",), "Gradient boosting on the structured inputs"),
    "logistic": Candidate(("logistic",), "Logistic regression on the structured inputs"),
    "logistic-tfidf": Candidate(("tfidf",), "Logistic regression with TF-IDF of the notes too"),
    PAPER: Candidate(("fusion",), "TabTransformer fused with BERT, topics, Word2Vec and TF-IDF"),
    "ensemble": Candidate(("gbm", "tfidf", "fusion"), "The mean of gbm, logistic-tfidf and fusion"),
}
