"""What is stored of a patient under another key than their id: the vectors of their notes."""

import json
from string import whitespace

from data_contracts.contract import Contract
from data_contracts.ehr_study import EMBEDDINGS, INPUTS, NOTE_BREAK
from data_contracts.journal import STEPS
from phmodels.ehr.text_features import split_notes
from pipelines.ehr.encoder import note_key
from pipelines.storage import sql
from pipelines.storage.tables import Tables


def traces(tables: Tables, patient: str) -> dict[Contract, str]:
    """A note that another patient has word for word is theirs too, and keeps its vector."""
    query = f"""
        SELECT any_value(note) FROM (
            SELECT patient_id, unnest(string_split(category, $cut)) AS note
            FROM ({tables.query_ever(INPUTS)}) WHERE input = 'text'
        ) GROUP BY trim(note, $space) HAVING bool_and(patient_id = $patient)"""
    with sql.connect(tables.home) as db:
        own = db.execute(query, {"cut": NOTE_BREAK, "space": whitespace, "patient": patient})
        notes = [note for (text,) in own.fetchall() for note in split_notes(text)]
    made = tables.records(STEPS, asset=EMBEDDINGS.name)
    encoders = {json.loads(record["result"])["settings"]["identity"] for record in made}
    keys = [sql.text(note_key(encoder, note)) for encoder in encoders for note in notes]
    return {EMBEDDINGS: f"note_hash IN ({', '.join(keys)})"} if keys else {}
