"""A refresh in a process of its own, which can send itself SIGKILL at a chosen write.

A fork server imports this once, which spares each process the slow imports.
"""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

from sqlalchemy import Engine, event

import pipelines.preload  # noqa: F401
from pipelines.storage import tables
from tests.support.small import run

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "shap"])


def start(work, *arguments):
    process = _FORKS.Process(target=work, args=arguments)
    process.start()
    return process


def finish(process):
    process.join(600)
    return process.exitcode


def refresh(home, points=None, die_at=None):
    """A point is either side of a Delta commit, or just before a rename or an SQL commit."""
    passed = []

    def point(kind):
        frame, steps = sys._getframe(), ["start"]
        while frame := frame.f_back:
            if (
                frame.f_code.co_name in ("materialize", "load")
                and "orchestration" in frame.f_code.co_filename
            ):
                steps.append(frame.f_locals.get("name", "load"))
        passed.append(f"{steps[-1]} {kind}")
        if [passed[-1], passed.count(passed[-1])] == die_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def commit(*arguments, write=tables.write_deltalake, **options):
        point("before a table")
        write(*arguments, **options)
        point("after a table")

    tables.write_deltalake = commit
    event.listen(
        Engine,
        "commit",
        lambda db: point(
            (Path(db.engine.url.database).name == "mlflow.db" and "mlflow") or "dagster"
        ),
    )
    sys.addaudithook(
        lambda name, paths: (
            name == "os.rename" and str(home.root) in str(paths[1]) and point("rename")
        )
    )
    outcome = run(home)
    if points:
        points.write_text(json.dumps(passed))
    assert (outcome.errors, outcome.held) == ([], [])
