"""Alerts on hospital, sensor and social-media streams."""
