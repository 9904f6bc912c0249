import pytest

from data_contracts.obesity import HISTORY
from pipelines.obesity.brfss import LAYOUT
from pipelines.obesity.sample import sample_export


@pytest.fixture(scope="package")
def history():
    export = sample_export(["CO", "OH", "TX", "US", "VT"], range(2014, 2022))
    names = {headings[0]: name for name, headings in LAYOUT.headings.items()}
    rows = export.rename(columns=lambda heading: names.get(heading.strip()))
    return HISTORY.checked(rows)
