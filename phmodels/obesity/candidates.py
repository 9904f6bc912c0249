"""The methods that compete to be champion. Importing this loads no numerical library."""

from typing import NamedTuple


class Candidate(NamedTuple):
    """A forecast from the feature table, plus the mean of some learned corrections."""

    base: str
    learners: tuple[str, ...]
    description: str


NAIVE, PAPER = "last-value", "jth-sta"

CANDIDATES = {
    NAIVE: Candidate("last_value", (), "The newest published value, carried forward"),
    "pooled-ridge": Candidate(
        "ridge", (), "Levels and trends of stratum, state and series, with fixed penalties"
    ),
    "multilevel": Candidate(
        "multilevel", (), "The same pooling on the logit scale, with its strength learned"
    ),
    "gradient-boosting": Candidate(
        "multilevel", ("boosting",), "The multilevel forecast, corrected by LightGBM"
    ),
    PAPER: Candidate(
        "multilevel", ("network",), "The multilevel forecast, corrected by the JTH + STA network"
    ),
    "ensemble": Candidate(
        "multilevel", ("boosting", "network"), "The mean of gradient-boosting and jth-sta"
    ),
}
