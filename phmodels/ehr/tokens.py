"""Cleaning and tokens for the bag-of-words features (§3.1.1). The encoder gets the plain text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import Stemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_TERMS = {
    "major_depression": "major depressive disorder, major depression, mdd",
    "generalized_anxiety": "generalized anxiety disorder, generalized anxiety, gad",
    "post_traumatic_stress": "post traumatic stress disorder, posttraumatic stress disorder, ptsd",
    "attention_deficit": "attention deficit hyperactivity disorder, attention deficit, adhd",
    "obsessive_compulsive": "obsessive compulsive disorder, obsessive compulsive, ocd",
    "suicidal_ideation": "suicidal ideation, suicidal thoughts",
    "self_harm": "self harm",
    "panic_attack": "panic attack, panic attacks",
    "substance_use": "substance use disorder, substance use, substance abuse",
    "hypertension": "hypertension, high blood pressure, htn",
    "blood_pressure": "blood pressure, bp",
    "type_2_diabetes": "type 2 diabetes mellitus, type 2 diabetes, type ii diabetes, t2dm, dm2",
    "heart_failure": "congestive heart failure, heart failure, chf",
    "heart_attack": "myocardial infarction, heart attack",
    "coronary_disease": "coronary artery disease, coronary heart disease, cad",
    "kidney_disease": "chronic kidney disease, ckd",
    "copd": "chronic obstructive pulmonary disease, copd",
    "reflux": "gastro esophageal reflux disease, gastroesophageal reflux disease, gerd",
    "short_of_breath": "shortness of breath, short of breath, dyspnea, sob",
    "back_pain": "low back pain, lower back pain, back pain, dorsalgia",
    "chronic_pain": "chronic pain",
    "sleep_apnea": "obstructive sleep apnea, sleep apnea, osa",
    "history": "history, hx",
}
"""Medical terms that are one token, with their spellings."""

_PHRASES = {tuple(own.split()): term for term, every in _TERMS.items() for own in every.split(", ")}
_STARTS, _LONGEST = {phrase[0] for phrase in _PHRASES}, max(map(len, _PHRASES))
_NEGATIONS = {"no", "not", "never", "without", "denies", "denied", "deny", "negative", "nor"}
_SCOPE_ENDS = {*".;:!?\n\f", "but", "however", "although", "except", "reports", "has", "endorses"}
_SCOPE = 5
_STOP_WORDS = ENGLISH_STOP_WORDS - {"alone", "empty", "down", "interest", "back", "cry", "thin"}
_MARKUP = re.compile(r"\[redacted\]|<[^<>]{1,200}>")
# Codes stay whole: f32.9, phq-9, covid-19, hba1c.
_WORD = re.compile(r"\w+(?:[-.]\d+)*(?:'\w+)?|[.;:!?\n\f]")


@lru_cache(maxsize=2**17)
def _stem(word: str) -> str:
    """Empty for a stop word, a number or a letter."""
    is_noise = len(word) < 2 or word[0].isdigit() or word in _STOP_WORDS
    return "" if is_noise else str(Stemmer.Stemmer("english").stemWord(word))


def tokenize(text: str) -> Iterator[tuple[str, str]]:
    """Each token, with the words it came from. One that a negation governs starts with `no_`."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    words, negated, resume = _WORD.findall(_MARKUP.sub(" ", text)), 0, 0
    for at, word in enumerate(words):
        if at < resume:
            continue
        if word in _SCOPE_ENDS:
            negated = 0
        elif word in _NEGATIONS or word.endswith("n't"):
            negated = _SCOPE
        else:
            stem = _stem(word)
            if word in _STARTS and (phrase := _phrase(words[at : at + _LONGEST])):
                stem, word, resume = _PHRASES[phrase], " ".join(phrase), at + len(phrase)
            if stem and negated:
                negated -= 1
                yield f"no_{stem}", f"no {word}"
            elif stem:
                yield stem, word


def _phrase(words: list[str]) -> tuple[str, ...]:
    """The longest medical term that `words` start with, if any."""
    starts = (tuple(words[:length]) for length in range(len(words), 0, -1))
    return next((start for start in starts if start in _PHRASES), ())


def stems(text: object) -> str:
    return " ".join([stem for stem, _ in tokenize(text)]) if isinstance(text, str) else ""
