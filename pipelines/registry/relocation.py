"""Keeping a moved or copied home whole: MLflow stores absolute paths."""

import sqlite3
from contextlib import closing

from pipelines.home import Home

_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def artifact_root(home: Home) -> str:
    return (home.root / "mlartifacts").as_uri()


def follow_move(home: Home) -> None:
    """Point every stored path at this home, if the database was last opened elsewhere."""
    marker, here = home.root / "mlflow.root", artifact_root(home)
    before = marker.read_text() if marker.exists() else ""
    if before == here:
        return
    if before and (home.root / "mlflow.db").exists():
        with closing(sqlite3.connect(home.root / "mlflow.db")) as db, db:
            for table, column in _PATHS:
                db.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1) "
                    f"WHERE instr({column}, :before || '/') = 1",
                    {"here": here, "before": before},
                )
    marker.write_text(here)
