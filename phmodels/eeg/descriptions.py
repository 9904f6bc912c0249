"""Labels in words: the descriptions that PH-CLIP trains on, and the prompts that ask it."""

import json
import re
from collections.abc import Mapping, Sequence

from data_contracts.errors import InputError

Prompts = Mapping[str, Sequence[str]]
"""Each candidate label's wordings."""

MOST_PROMPTS, LONGEST_PROMPT = 200, 500
TEMPLATES = (
    "{}",
    "EEG: {}",
    "an EEG recording of {}",
    "brain activity in {}",
    "a person with {}",
    "the subject's state is {}",
)
_NEGATION = re.compile(r"\b(?:no|not|non|without|free of|absence of)\b[\s-]*(?=\w)", re.IGNORECASE)
_UNSEEN_TEMPLATE = "scalp signals that point to {}"
_REWORDINGS = {
    "rest": ("relaxing quietly", "sitting still, doing nothing"),
    "mental arithmetic": ("working out sums in the head", "concentrating on a hard calculation"),
    "healthy": ("a well volunteer", "a control participant who has no illness"),
    "major depressive disorder": ("a clinically depressed patient", "lasting low mood and despair"),
}


def label_prompts(labels: Sequence[str], wordings: Prompts) -> dict[str, tuple[str, ...]]:
    """The label alone, or the user's words for it."""
    return {label: tuple(_words_for(label, wordings) or [label]) for label in labels}


def descriptions(words: Sequence[str], context: str) -> list[str]:
    told = [template.format(wording) for wording in words for template in TEMPLATES]
    return [f"{text}, {context}" if context else text for text in told]


def reworded(labels: Sequence[str], wordings: Prompts, given: Prompts) -> dict[str, list[str]]:
    """Prompts that training never saw: the user's, other words for the public cohorts' labels,
    or else the label in a new sentence."""
    return {
        label: _words_for(label, given)
        or _words_for(label, _REWORDINGS)
        or [_UNSEEN_TEMPLATE.format(own[0])]
        for label, own in label_prompts(labels, wordings).items()
    }


def _words_for(label: str, wordings: Prompts) -> list[str]:
    """Letter case matters no more here than in the labels themselves."""
    own = (words for name, words in wordings.items() if name.casefold() == label.casefold())
    return [wording for words in own for wording in words]


def split_at_negation(prompt: str) -> tuple[str, str]:
    """What a prompt affirms and what it denies: `awake, not drowsy` → `awake,` and `drowsy`."""
    affirmed, *denied = _NEGATION.split(prompt, 1)
    return affirmed.strip(), "".join(denied)


def parse_prompts(text: str) -> dict[str, list[str]]:
    """`a; b`, a JSON list, or a JSON object that gives each label a prompt or a list of them."""
    try:
        given = json.loads(text) if text.lstrip()[:1] in "[{" else text.split(";")
    except ValueError:
        raise InputError("prompts starts like JSON, but is not valid JSON.") from None
    if isinstance(given, list):
        given = {str(own).strip(): own for own in given if str(own).strip()}
    prompts = {name: own if isinstance(own, list) else [own] for name, own in given.items()}
    every = [prompt for own in prompts.values() for prompt in own or [None]]
    if len(prompts) < 2 or not all(isinstance(p, str) and p.strip() for p in every):
        raise InputError("prompts must hold two or more texts, such as 'at rest; doing sums'.")
    if len(every) > MOST_PROMPTS or max(map(len, every)) > LONGEST_PROMPT:
        raise InputError(f"The limit is {MOST_PROMPTS} prompts of {LONGEST_PROMPT} characters.")
    return {name: [prompt.strip() for prompt in own] for name, own in prompts.items()}
