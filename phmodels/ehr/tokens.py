"""Cleaning and tokens for the bag-of-words features (§3.1.1). The encoder gets the plain text."""

import re
import unicodedata
from collections.abc import Iterator

import Stemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_TERMS = {
    "major_depression": ("major depressive disorder", "major depression", "mdd"),
    "generalized_anxiety": ("generalized anxiety disorder", "generalized anxiety", "gad"),
    "post_traumatic_stress": (r"post[- ]?traumatic stress(?: disorder)?", "ptsd"),
    "attention_deficit": (r"attention[- ]deficit(?: hyperactivity disorders?)?", "adhd"),
    "obsessive_compulsive": (r"obsessive[- ]compulsive(?: disorder)?", "ocd"),
    "suicidal_ideation": ("suicidal ideation", "suicidal thoughts"),
    "self_harm": (r"self[- ]harm",),
    "panic_attack": (r"panic attacks?",),
    "substance_use": (r"substance (?:ab)?use(?: disorder)?",),
    "hypertension": ("high blood pressure", "htn"),
    "blood_pressure": ("blood pressure", "bp"),
    "type_2_diabetes": (r"type (?:2|ii) diabetes(?: mellitus)?", "t2dm", "dm2"),
    "heart_failure": (r"(?:congestive )?heart failure", "chf"),
    "heart_attack": ("myocardial infarction", "heart attack"),
    "coronary_disease": (r"coronary (?:artery|heart) disease", "cad"),
    "kidney_disease": ("chronic kidney disease", "ckd"),
    "copd": ("chronic obstructive pulmonary disease",),
    "reflux": (r"gastro-?esophageal reflux(?: disease)?", "gerd"),
    "short_of_breath": (r"short(?:ness)? of breath", "dyspnea", "sob"),
    "back_pain": (r"(?:low(?:er)? )?back pain", "dorsalgia"),
    "chronic_pain": ("chronic pain",),
    "sleep_apnea": (r"(?:obstructive )?sleep apnea", "osa"),
    "history": ("hx", "h/o"),
}
_NEGATIONS = {"no", "not", "never", "without", "denies", "denied", "deny", "negative", "nor"}
_SCOPE_ENDS = {"but", "however", "although", "though", "except", "reports", "has", "endorses"}
_SCOPE = 5
_STOP_WORDS = ENGLISH_STOP_WORDS - {"alone", "empty", "down", "interest", "back", "cry", "thin"}
_MASK = re.compile(r"\[redacted\]|<[^<>]{1,200}>")
_WORD = re.compile(
    r"\b(?:"
    + "|".join(f"(?P<{term}>{'|'.join(spellings)})" for term, spellings in _TERMS.items())
    + r")\b"
    # Codes and doses stay whole: f32.9, phq-9, covid-19, hba1c.
    + r"|[^\W\d_]\w*(?:[-.]\d+)*(?:'\w+)?|(?P<_end>[.;:!?\n\f])"
)
_STEMMER = Stemmer.Stemmer("english")


def tokenize(text: str) -> Iterator[tuple[str, str]]:
    """Each token, with the words it came from. One that a negation governs starts with `no_`."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    negated = 0
    for match in _WORD.finditer(_MASK.sub(" ", text)):
        word = match[0]
        if match.lastgroup == "_end" or word in _SCOPE_ENDS:
            negated = 0
        elif word in _NEGATIONS or word.endswith("n't"):
            negated = _SCOPE
        elif match.lastgroup or (len(word) > 1 and word not in _STOP_WORDS):
            stem = match.lastgroup or _STEMMER.stemWord(word)
            yield (f"no_{stem}", f"no {word}") if negated else (stem, word)
            negated = max(0, negated - 1)


def stems(text: object) -> str:
    return " ".join(stem for stem, _ in tokenize(text)) if isinstance(text, str) else ""
