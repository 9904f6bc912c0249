"""What is done to the home's `mlflow.db` without MLflow."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pipelines.files import replacing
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


def create_store(home: Home) -> None:
    """Aside: SQLite does not undo MLflow's migrations, so a store cut short would never open."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with TemporaryDirectory(dir=home.scratch) as scratch:
        draft = Path(scratch, "mlflow.db")
        SqlAlchemyStore(f"sqlite:///{draft}", artifact_root(home)).engine.dispose()
        draft.replace(home.mlflow_db)


def follow_move(home: Home) -> bool:
    """Point MLflow's absolute paths at this home. True if it was last opened somewhere else."""
    marker, here = home.root / "mlflow.root", artifact_root(home)
    before = marker.read_text() if marker.exists() else ""
    if before == here:
        return False
    if before and home.mlflow_db.exists():
        with closing(sqlite3.connect(home.mlflow_db)) as db, db:
            for table, column in _PATHS:
                db.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1) "
                    f"WHERE instr({column}, :before || '/') = 1",
                    {"here": here, "before": before},
                )
    with replacing(marker) as draft:
        draft.write_text(here)
    return bool(before)


def read_aliases(home: Home, name: str) -> list[tuple[str, int]]:
    """An unchanged refresh and `status` need only these, and importing MLflow takes seconds."""
    if not home.mlflow_db.exists():
        return []
    with closing(sqlite3.connect(home.mlflow_db)) as db:
        table = "registered_model_aliases"
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
            return []
        return db.execute(f"SELECT alias, version FROM {table} WHERE name = ?", [name]).fetchall()
