"""Features of the notes (§3.1.2, §3.1.3). Each `fit_…` returns arrays for its twin to apply."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA, LatentDirichletAllocation
from sklearn.preprocessing import normalize

from data_contracts.ehr_study import NOTE_BREAK
from phmodels.ehr.settings import MIN_PATIENTS, Text
from phmodels.ehr.vocabulary import Documents, count_terms, fit_vocabulary, positions, term_hash

Arrays = dict[str, np.ndarray]
Notes = Mapping[str, tuple[int, np.ndarray]]
"""Each note's length in tokens and its pooled vector."""

_MOST_TERMS = 5000


def fit_tfidf(documents: Documents) -> Arrays:
    terms = fit_vocabulary(documents, _MOST_TERMS)
    patients = (count_terms(documents, terms) > 0).sum(0)
    return {"terms": terms, "idf": np.log((1 + len(documents)) / (1 + patients)) + 1}


def tfidf(fitted: Arrays, documents: Documents) -> sparse.csr_array:
    counts = count_terms(documents, fitted["terms"])
    counts.data = (1 + np.log(counts.data)) * fitted["idf"][counts.indices].astype(np.float32)
    return normalize(counts) if counts.shape[1] else counts


def _lda(topics: int) -> LatentDirichletAllocation:
    return LatentDirichletAllocation(
        topics,
        learning_method="online",
        batch_size=256,
        max_iter=2,
        max_doc_update_iter=25,
        mean_change_tol=0.01,
        random_state=0,
    )


def fit_topics(documents: Documents, settings: Text) -> Arrays:
    terms = fit_vocabulary(documents, _MOST_TERMS)
    counts = count_terms([document for document in documents if document], terms)
    if not len(terms):
        return {"terms": terms, "weights": np.zeros((settings.topics, 0))}
    lda = _lda(settings.topics)
    # A small cohort is one batch, and needs more passes for as many updates.
    lda.max_iter = int(np.clip(10_000 // counts.shape[0], 2, 10))
    lda.total_samples = counts.shape[0]
    return {"terms": terms, "weights": lda.fit(counts).exp_dirichlet_component_}


def topics(fitted: Arrays, documents: Documents) -> np.ndarray:
    """[patients, topics]; zeros for a patient with no known word."""
    counts, weights = count_terms(documents, fitted["terms"]), fitted["weights"]
    shares, written = np.zeros((len(documents), len(weights)), np.float32), counts.sum(1) > 0
    if written.any():
        lda = _lda(len(weights))
        lda.components_ = lda.exp_dirichlet_component_ = weights
        lda.doc_topic_prior_, lda.n_features_in_ = 1 / len(weights), weights.shape[1]
        shares[written] = lda.transform(counts[written].astype(weights.dtype))
    return shares


def fit_word_vectors(documents: Documents, settings: Text) -> Arrays:
    from gensim.models import Word2Vec  # a registered model only averages, and needs no gensim

    terms = fit_vocabulary(documents, _MOST_TERMS)
    known = positions(terms)
    sentences = [[str(known[h]) for h in map(term_hash, d) if h in known] for d in documents if d]
    if not len(terms):
        return {"terms": terms, "vectors": np.zeros((0, settings.word_width), np.float32)}
    model = Word2Vec(sentences, vector_size=settings.word_width, min_count=1, workers=1, seed=0)
    return {"terms": terms, "vectors": model.wv[[str(position) for position in range(len(terms))]]}


def word_vectors(fitted: Arrays, documents: Documents) -> np.ndarray:
    counts = count_terms(documents, fitted["terms"])
    return np.asarray(counts @ fitted["vectors"] / counts.sum(1).clip(1)[:, None], np.float32)


def split_notes(text: object) -> list[str]:
    notes = text.split(NOTE_BREAK) if isinstance(text, str) else []
    return [note.strip() for note in notes if note.strip()]


def pool_notes(texts: list[object], notes: Notes, width: int) -> np.ndarray:
    """[patients, width]: the mean (equation 2) and the maximum over all of a patient's tokens."""
    pooled, half = np.zeros((len(texts), width), np.float32), width // 2
    for patient, text in enumerate(texts):
        if own := [notes[note] for note in split_notes(text)]:
            lengths, vectors = (np.array(part) for part in zip(*own, strict=True))
            pooled[patient, :half] = np.average(vectors[:, :half], 0, lengths)
            pooled[patient, half:] = vectors[:, half:].max(0)
    return pooled


def fit_components(pooled: np.ndarray, settings: Text) -> Arrays:
    """A few hundred positives cannot fit a weight for each of the encoder's dimensions."""
    written = pooled[pooled.any(1)]
    if len(written) < MIN_PATIENTS:
        return {"mean": np.zeros(pooled.shape[1]), "axes": np.zeros((pooled.shape[1], 0))}
    scale = written.std(0).clip(1e-3)
    # Few enough that no component can be one patient's notes.
    count = min(settings.components, len(written) // MIN_PATIENTS, written.shape[1])
    fit = PCA(count, svd_solver="randomized", random_state=0).fit(written / scale)
    return {"mean": written.mean(0), "axes": (fit.components_ / scale).T}


def components(fitted: Arrays, pooled: np.ndarray) -> np.ndarray:
    reduced = (pooled - fitted["mean"]) @ fitted["axes"]
    return np.asarray(reduced * pooled.any(1, keepdims=True), np.float32)
