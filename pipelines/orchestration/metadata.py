"""What the Dagster UI shows of an asset."""

from typing import Any

import dagster as dg

from data_contracts.contract import Contract
from pipelines.domain import ReportSpec
from pipelines.registry.address import ui_url
from pipelines.step import Product, Result, Step


def table_metadata(contract: Contract) -> dict[str, Any]:
    columns = [
        dg.TableColumn(
            column.name,
            column.kind,
            column.description + (f" ({column.unit})" if column.unit else ""),
            dg.TableColumnConstraints(nullable=not contract.is_required(column)),
        )
        for column in contract.columns
    ]
    return {"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": contract.name}


def result_metadata(step: Step, product: Product, result: Result, ran: bool) -> dict[str, Any]:
    metadata: dict[str, Any] = {"summary": result.summary, "unchanged": not ran, **result.figures}
    for label, path in result.mlflow.items():
        metadata[label] = dg.MetadataValue.url(ui_url(step.settings) + path)
    if result.scores:
        schema = dg.TableSchema([dg.TableColumn(name) for name in result.scores[0]])
        records = [dg.TableRecord(dict(row)) for row in result.scores]
        metadata["scores"] = dg.MetadataValue.table(records, schema)
    if isinstance(product, Contract):
        metadata["dagster/row_count"] = step.tables.contents(product).rows
    if isinstance(product, ReportSpec):
        metadata["path"] = dg.MetadataValue.path(step.home.report(product.name, step.dataset))
    return metadata
