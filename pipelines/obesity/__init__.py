"""Obesity: BRFSS estimates to registered forecasts. The flow is in `assets`."""
