"""Streams of readings, their scores, and the trials that choose a detector."""

from dataclasses import replace

from data_contracts.contract import Column, Contract

STREAMS = Contract(
    name="streams",
    description="Readings of hospital, sensor and social-media streams, at any cadence.",
    key=("stream", "time"),
    period="time",
    columns=(
        Column("stream", "text", "The stream's name"),
        Column("time", "time", "When the reading was taken; UTC if it came with an offset"),
        Column("value", "number", "The reading; null if there was none", between=(-1e30, 1e30)),
    ),
)

STARTS = replace(
    STREAMS,
    name="stream_starts",
    description="Each stream's first part: the only readings that a detector is fitted on.",
    period="",
)

SCORE = Contract(
    name="stream_scores",
    description="The champion's judgement of each reading, from the readings before it.",
    key=STREAMS.key,
    columns=(
        *STREAMS.columns,
        Column("expected", "number", "What a normal reading would have been"),
        Column("low", "number", "Lower end of the range of about 90% of normal readings"),
        Column("high", "number", "Upper end of that range"),
        Column(
            "score",
            "number",
            "Rarity: about 1 normal reading in 10^score scores as much; low for a repeat",
            required=True,
        ),
        Column("threshold", "number", "The score at which the false-alarm budget is just spent"),
        Column("alert", "flag", "The score newly reached the threshold", required=True),
        Column("reasons", "text", "For an alert, what was seen and what was expected"),
    ),
)

SCORES = replace(
    SCORE, columns=(*SCORE.columns, Column("model_version", "integer", "Version in the registry"))
)

TRIALS = Contract(
    name="stream_trials",
    description="How each candidate scored injected anomalies, and the normal readings among them.",
    key=("candidate", "origin", "kind", "score", "alert"),
    columns=(
        Column("candidate", "text", "The method"),
        Column("origin", "text", "own: held-out ends of the first parts; generated: new streams"),
        Column("kind", "text", "The kind of anomaly injected, or normal"),
        Column("score", "number", "A normal reading's score, or the highest within an anomaly"),
        Column("alert", "flag", "Whether it raised an alert"),
        Column("cases", "integer", "Anomalies, or normal readings, with this outcome"),
        Column("allowed", "number", "False alarms that the budget allows those normal readings"),
    ),
)
