"""Where MLflow is. Importing this does not import MLflow."""

import os

from pipelines.home import Home
from pipelines.settings import Settings


def team_server(settings: Settings) -> str:
    """MLFLOW_TRACKING_URI, if set. Models of made-up data never go there."""
    return "" if settings.synthetic else os.environ.get("MLFLOW_TRACKING_URI", "")


def tracking_uri(home: Home, settings: Settings) -> str:
    return team_server(settings) or f"sqlite:///{home.mlflow_db}"


def is_served(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def ui_url(settings: Settings) -> str:
    if is_served(server := team_server(settings)):
        scheme, _, address = server.partition("://")
        return f"{scheme}://{address.rpartition('@')[2].rstrip('/')}"
    return f"http://127.0.0.1:{settings.ui.mlflow_port}"
