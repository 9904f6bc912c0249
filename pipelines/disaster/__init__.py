"""Disasters: FEMA, EM-DAT and USGS events, their risk, and forecasts of the next ones."""
