"""Columns that the replies of both forecasting models have."""

from data_contracts.contract import Column

EXPLAINED = (
    Column("reasons", "text", "The inputs that moved the forecast most, by their SHAP values"),
    Column(
        "explanation",
        "text",
        "JSON: `base` and each input's `shap` value, which add up to the forecast, and `inputs`",
    ),
)
