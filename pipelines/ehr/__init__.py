"""Health records to a registered mental-health risk model. The flow is in `assets`."""
