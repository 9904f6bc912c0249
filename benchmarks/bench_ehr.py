"""Reading a large generated FHIR export, and what 1% more notes cost."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, phflow
from data_contracts.ehr_study import EMBEDDINGS
from data_contracts.journal import STEPS
from pipelines.ehr.sample import write_export
from pipelines.home import Home
from pipelines.step import Result
from pipelines.storage.tables import Tables


def run(scratch: Path) -> Iterator[Figure]:
    for patients in (10_000, 100_000):
        export = write_export(scratch / f"export-{patients}", patients, seed=1)
        size = sum(file.stat().st_size for file in export.iterdir()) / 2**20
        load = ("refresh", "--offline", "--no-train", "--source", f"fhir={export}")
        usage = phflow(scratch / f"home-{patients}", *load)
        yield usage.figure(f"{patients:,} patients ({size:,.0f} MB), to cohort and tokens")

    home = Home(scratch / "home").create()
    home.settings_file.write_text('ehr.text.encoder = "sentence-transformers/all-MiniLM-L6-v2"')
    for patients in (2000, 2020):
        export = write_export(scratch / "export", patients, seed=2)
        phflow(home.root, "refresh", "--offline", "--source", f"fhir={export}")
    first, second = (
        float(Result.model_validate_json(step["result"]).figures["new"])
        for step in Tables(home).records(STEPS, asset=EMBEDDINGS.name)
    )
    yield Figure("embedded after 1% more patients", second, "at first", first, "notes")
