import subprocess
import sys

import dagster as dg

from pipelines.definitions import build_definitions
from pipelines.domains import DOMAINS


def test_the_graph_loads_and_every_asset_is_grouped_and_described(home):
    definitions = build_definitions(home)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert all(spec.description and spec.group_name in DOMAINS for spec in specs.values())
    for domain in DOMAINS.values():
        beside = [source.bulk.table for source in domain.sources if source.bulk]
        for table in (table for table in domain.tables if table not in beside):
            schema = specs[table.name].metadata["dagster/column_schema"]
            assert [column.name for column in schema.columns] == table.names


def test_loading_the_definitions_imports_nothing_slow(home):
    script = """
import sys, pipelines.cli.app, pipelines.definitions
pipelines.definitions.definitions()
print({"torch", "mlflow", "great_expectations", "pandas"} & set(sys.modules))
"""
    environment = {"PHFLOW_HOME": str(home.root), "PYTHONDONTWRITEBYTECODE": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"set()\n"
