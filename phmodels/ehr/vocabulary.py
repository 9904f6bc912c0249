"""Terms that enough patients share, kept as hashes so that a model holds no word of any record."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from phmodels.ehr.settings import MIN_PATIENTS

Documents = Sequence[Sequence[str]]


@lru_cache(maxsize=2**17)
def term_hash(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=7).digest())


def fit_vocabulary(documents: Documents, most: int) -> np.ndarray:
    """The commonest terms' hashes, given one document per patient."""
    counts = Counter(term_hash(term) for document in documents for term in set(document))
    ranked = sorted(counts, key=lambda term: (-counts[term], term))[:most]
    return np.array([term for term in ranked if counts[term] >= MIN_PATIENTS], np.int64)


def positions(vocabulary: np.ndarray) -> dict[int, int]:
    return {term: position for position, term in enumerate(vocabulary.tolist())}


def count_terms(documents: Documents, vocabulary: np.ndarray) -> sparse.csr_array:
    """[documents, terms]"""
    known = positions(vocabulary)
    found = [[known[h] for h in map(term_hash, document) if h in known] for document in documents]
    ends = np.cumsum([0, *map(len, found)], dtype=np.int32)
    columns = np.array([column for row in found for column in row], np.int32)
    shape = len(documents), len(vocabulary)
    counts = sparse.csr_array((np.ones(len(columns), np.float32), columns, ends), shape)
    counts.sum_duplicates()
    return counts
