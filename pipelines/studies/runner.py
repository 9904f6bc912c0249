"""Running a study's trials, each at most once for the same inputs, settings and code."""

import io
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts.studies import TRIALS
from pipelines.hashing import hash_file, hash_value
from pipelines.progress import log, track
from pipelines.storage import sql
from pipelines.storage.tables import Tables, now

SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Trial:
    labels: Mapping[str, str | int | float]
    """Which trial it is, such as method and seed. They become columns of its rows."""
    work: Callable[[], pd.DataFrame | Mapping[str, float]]
    """Gives rows, or one row of scores. They are kept for good, so they must name no person."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else decides the outcome."""


class Study:
    """`inputs` identifies the data, and `code` names the module that does the trials' work."""

    def __init__(self, tables: Tables, name: str, inputs: object, code: str) -> None:
        self.tables, self.name = tables, name
        self.basis = hash_value([name, inputs, hash_imports(code)])
        self.seconds = 0.0
        """What the trials asked for so far took, whenever they ran."""

    def run(self, trials: Sequence[Trial]) -> pd.DataFrame:
        """The rows of all trials. Those not yet in the table are run, and stored one by one."""
        wanted = {hash_value([self.basis, dict(t.labels), dict(t.settings)]): t for t in trials}
        done = self._stored(list(wanted))
        missing = [fingerprint for fingerprint in wanted if fingerprint not in done]
        if done and missing:
            log.info("%s study: %d of %d trials are done", self.name, len(done), len(wanted))
        for fingerprint in track(missing, "Trials"):
            trial = wanted[fingerprint]
            which = ", ".join(f"{name} {value}" for name, value in trial.labels.items())
            log.info("%s study: %d of %d (%s)", self.name, len(done) + 1, len(wanted), which)
            done[fingerprint] = self._finish(trial, fingerprint)
        self.seconds += sum(seconds for seconds, _ in done.values())
        # New results are read back too, so that a resumed study gives the very same figures.
        frames = (
            pd.read_json(io.StringIO(done[fingerprint][1]), orient="table").assign(**trial.labels)
            for fingerprint, trial in wanted.items()
        )
        return pd.concat(frames, ignore_index=True)

    def _stored(self, fingerprints: list[str]) -> dict[str, tuple[float, str]]:
        query = f"""SELECT fingerprint, seconds, result FROM ({self.tables.query(TRIALS)})
                    WHERE fingerprint IN (SELECT unnest(?))"""
        with sql.connect(self.tables.home) as db:
            return {row[0]: row[1:] for row in db.execute(query, [fingerprints]).fetchall()}

    def _finish(self, trial: Trial, fingerprint: str) -> tuple[float, str]:
        started = time.perf_counter()
        outcome = trial.work()
        rows = outcome if isinstance(outcome, pd.DataFrame) else pd.DataFrame([outcome])
        result = rows.to_json(orient="table", index=False)
        seconds = time.perf_counter() - started
        record = {"study": self.name, "labels": json.dumps(dict(trial.labels)), "at": now()}
        self.tables.append(
            TRIALS, [record | {"fingerprint": fingerprint, "seconds": seconds, "result": result}]
        )
        return seconds, result


def hash_imports(module: str) -> str:
    """A hash of a module and of all it imports from this product: other changes cost no trial."""
    finder = ModuleFinder([str(Path(__file__).parents[2])])
    finder.import_hook(module)
    files = {name: vars(found)["__file__"] for name, found in finder.modules.items()}
    return hash_value({name: hash_file(Path(file)) for name, file in files.items() if file})
