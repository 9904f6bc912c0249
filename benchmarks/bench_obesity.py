"""Refreshing and predicting, on CDC's export if it is there and on a generated one if not."""

from collections.abc import Iterator
from pathlib import Path

import mlflow.pyfunc

from benchmarks.measure import REAL_DATA, Figure, phflow, seconds
from phmodels.obesity.model import ObesityModel
from phmodels.serving import answer
from pipelines.home import Home
from pipelines.obesity.sample import sample_export
from pipelines.prediction import prepare

MODEL = "obesity-forecast"


def run(scratch: Path) -> Iterator[Figure]:
    home, export = scratch / "home", REAL_DATA / "brfss/export_2011-2021.csv.gz"
    if not export.exists():
        export = scratch / "generated.csv"
        sample_export(years=range(2011, 2022)).to_csv(export, index=False)
    refresh = ("refresh", "obesity", "--offline", "--source", f"brfss={export}")

    first = phflow(home, *refresh)
    yield first.figure(f"first refresh of {export.name}")
    yield Figure("unchanged refresh", phflow(home, *refresh).seconds, "first", first.seconds)
    yield Figure("phflow predict", phflow(home, "predict", MODEL).seconds)
    yield Figure("phflow status", phflow(home, "status").seconds)

    registry, version, rows, _, _ = prepare(Home(home), MODEL)
    folder = registry.download(version, scratch)
    served, bare = (
        mlflow.pyfunc.load_model(str(folder)),
        ObesityModel.load(folder / "artifacts/model"),
    )
    one = rows.query("location == 'OH' and stratum_id == 'OVERALL' and question_id == 'Q036'")
    for what, request in (("all series", rows), ("one series", one)):
        through_mlflow = seconds(lambda: served.predict(request), 5)  # noqa: B023
        direct = seconds(lambda: answer(bare, request, None), 5)  # noqa: B023
        yield Figure(f"pyfunc, {what}", through_mlflow, "bare model", direct)

    # New rows cannot be answered from the stored forecasts.
    newer = rows[rows["year"] == rows["year"].max()].eval("year = year + 1")
    for what, request in (("all series", newer), ("one series", bare.example())):
        explained = seconds(lambda: served.predict(request), 3)  # noqa: B023
        plain = seconds(lambda: served.predict(request, {"reasons": False}), 3)  # noqa: B023
        yield Figure(f"pyfunc, new rows of {what}", explained, "without reasons", plain)

    (home / "phflow.toml").write_text("obesity.boosting.trees = 120")
    yield Figure("after a changed setting", phflow(home, *refresh).seconds, "first", first.seconds)
