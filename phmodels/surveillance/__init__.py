"""Forecasts of location, date and indicator panels, by HealthNet and its rivals."""
