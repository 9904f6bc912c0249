"""Yearly forecasts of adult obesity by location and population stratum."""
