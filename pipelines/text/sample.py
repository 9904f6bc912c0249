"""Made-up comments on a health service, with the quotes, emoji and repeats that real ones have."""

import csv
import random
from pathlib import Path

_ABOUT = (
    "Got my test results",
    "Back from the clinic",
    "Week three of physio",
    'The letter says "see your GP"',
    "Dad's scan was today",
    "@clinic about the new booking line",
    "Flu jab done",
    "Second night on the ward",
    "= my day at the pharmacy",
    "Café chat with the midwife",
)
_FEELING = {
    "anger": (
        "nobody even apologised",
        "I am furious",
        "what a disgrace 😡",
        "they lost my notes again",
        "so rude; never again",
    ),
    "fear": (
        "I can't stop worrying",
        "what if it has spread?",
        "I'm terrified 😨",
        "too nervous to sleep",
        "dreading what comes next",
    ),
    "joy": (
        "such a relief",
        "I can't stop smiling 😊",
        "everyone was wonderful",
        "best news all year!",
        "not worried any more",
    ),
    "sadness": (
        "I cried all the way home",
        "feeling so alone",
        "my heart is broken 😢",
        "I miss how things were",
        "nothing feels worth it",
    ),
}
_MISLABELLED, _UNLABELLED = 0.06, 10


def write_comments(path: Path, count: int = 240) -> Path:
    draw, labels = random.Random(0), list(_FEELING)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        for number in range(count):
            label = draw.choices(labels, weights=(3, 2, 4, 2))[0]
            text = draw.choice(_ABOUT) + draw.choice((", ", ": ", " and "))
            text += draw.choice(_FEELING[label])
            given = draw.choice(labels) if draw.random() < _MISLABELLED else label
            writer.writerow([number + 1, text, given if number < count - _UNLABELLED else ""])
    return path
