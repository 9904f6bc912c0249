"""Made-up comments on a health service, with the quotes, emoji and slips that real ones have."""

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
_SAYING = ("I am {}", "so {} right now", "feeling {}!", "{}; that's all", "honestly {} 🏥")
_FEELING = {
    "anger": """angry furious livid outraged irritated annoyed fuming enraged mad infuriated irate
        resentful indignant seething incensed insulted offended exasperated hostile raging""",
    "fear": """afraid scared terrified anxious nervous worried frightened panicking fearful alarmed
        petrified uneasy apprehensive tense spooked jittery trembling dreading paranoid wary""",
    "joy": """happy delighted thrilled relieved glad grateful cheerful overjoyed pleased elated
        joyful ecstatic thankful smiling blessed content excited wonderful fantastic lucky""",
    "sadness": """sad heartbroken miserable lonely depressed unhappy grieving gloomy tearful crying
        hopeless devastated sorrowful despairing dejected mourning weeping empty bereft down""",
}
_MISLABELLED, _UNLABELLED = 0.04, 10


def write_samples(folder: Path, count: int = 240) -> dict[str, Path]:
    path, draw, labels = folder / "comments.csv", random.Random(0), list(_FEELING)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        for number in range(count):
            label = draw.choices(labels, weights=(3, 2, 4, 2))[0]
            text = draw.choice(_ABOUT) + draw.choice((", ", ": ", " and "))
            text += draw.choice(_SAYING).format(draw.choice(_FEELING[label].split()))
            given = draw.choice(labels) if draw.random() < _MISLABELLED else label
            writer.writerow([number + 1, text, given if number < count - _UNLABELLED else ""])
    return {"texts": path}
