"""The model card: a domain's own account of its model, and how to call it."""

import json
import re
import shlex

from data_contracts.dictionary import column_table
from phmodels.serving import Model

_LONGEST_DESCRIPTION = 5000
_SYNTHETIC = "**Trained on synthetic data. It says nothing about real people or places.**"


def description(card: str) -> str:
    """As much of the card as MLflow's column for a version's description holds."""
    if len(card) <= _LONGEST_DESCRIPTION:
        return card
    pointer = "\n\nThe columns and a call are in `model_card.md`, among this version's files."
    return card.partition("\n\n## Request")[0][: _LONGEST_DESCRIPTION - len(pointer)] + pointer


def model_card(name: str, model: Model, about: str, synthetic: bool) -> str:
    records = json.loads(model.example().to_json(orient="records", date_format="iso"))
    body = {"dataframe_records": records} | ({"params": model.params} if model.params else {})
    sections = [
        f"# {name}",
        *([_SYNTHETIC] if synthetic else []),
        # MLflow's UI keeps line breaks, so a paragraph must be one line.
        re.sub(r"(?<=\S)\n(?=[^\s|-])", " ", about.strip()),
        "## Request",
        "Every column must be there; those not marked required may be null.",
        column_table(model.request),
        "## Reply",
        column_table(model.reply),
        "## Call",
        "```sh\n"
        f"mlflow models serve -m models:/{name}@champion -p 8000 --env-manager local\n"
        "curl http://127.0.0.1:8000/invocations -H 'Content-Type: application/json' "
        f"-d {shlex.quote(json.dumps(body))}\n"
        "```",
    ]
    return "\n\n".join(sections) + "\n"
