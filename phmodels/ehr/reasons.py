"""A patient's reasons: the inputs that raised the risk most, in the patient's own values."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from data_contracts.ehr_study import LISTS
from phmodels.ehr.design import Design, Featurizer
from phmodels.ehr.fitting import Classifier
from phmodels.ehr.tabular import values_of
from phmodels.ehr.tokens import tokenize
from phmodels.ehr.vocabulary import positions, term_hash

NONE = "nothing stands out"
_MOST, _SMALLEST = 3, 0.05


def reasons(
    classifier: Classifier, featurizer: Featurizer, rows: pd.DataFrame, design: Design
) -> list[str]:
    members = [member for own in classifier.members.values() for member in own]
    table, notes = np.zeros(design.table.shape), np.zeros(len(rows))
    words = sparse.csr_array(design.tfidf.shape)
    for member in members:
        parts = member.explain(design)
        table, notes, words = table + parts.table, notes + parts.notes, words + parts.words
    scale, tabular = classifier.slope / max(1, len(members)), featurizer.tabular
    found: list[Counter[str]] = [Counter() for _ in range(len(rows))]
    for position, name in enumerate([*tabular.numbers, *tabular.categories]):
        own = table[:, tabular.owners == position] * scale
        if name in LISTS and name in tabular.categories:
            known = positions(tabular.arrays[f"values.{name}"])
            for patient, values in enumerate(values_of(rows[name])):
                if parts_of := {
                    v: own[patient, known[h]] for v in values if (h := term_hash(v)) in known
                }:
                    found[patient][f"{name}: {_leading(parts_of)}"] = sum(parts_of.values())
        else:
            cells, total = rows[name].to_numpy(), own.sum(1)
            given = rows[name].notna() & design.table[:, tabular.owners == position].any(1)
            for patient in np.flatnonzero(given & (total >= _SMALLEST)).tolist():
                found[patient][_describe(name, cells[patient])] = total[patient]
    _add_notes(found, rows["text"], featurizer, sparse.csr_array(words) * scale, notes * scale)
    return [
        "; ".join(text for text, part in own.most_common(_MOST) if part >= _SMALLEST) or NONE
        for own in found
    ]


def _add_notes(
    found: list[Counter[str]],
    texts: pd.Series,
    featurizer: Featurizer,
    words: sparse.csr_array,
    rest: np.ndarray,
) -> None:
    terms, total = featurizer.text["tfidf"]["terms"], words.sum(1) + rest
    for patient in np.flatnonzero(texts.notna() & (total >= _SMALLEST)):
        spelt = {term_hash(stem): word for stem, word in tokenize(texts.iloc[patient])}
        own = slice(*words.indptr[patient : patient + 2])
        parts = dict(zip(map(spelt.get, terms[words.indices[own]]), words.data[own], strict=True))
        found[patient][f"notes: {_leading(parts) or 'as a whole'}"] = total[patient]


def _leading(parts: dict[str | None, float] | dict[str, float]) -> str:
    """The one or two that raised the risk most."""
    ranked = sorted(((part, str(name)) for name, part in parts.items() if part > 0), reverse=True)
    return ", ".join(name for _, name in ranked[:2])


def _describe(name: str, value: object) -> str:
    label = name.replace("_", " ")
    if isinstance(value, bool | np.bool_):
        return label if value else f"not {label}"
    return f"{label}: {value:g}" if isinstance(value, float) else f"{label}: {value}"
