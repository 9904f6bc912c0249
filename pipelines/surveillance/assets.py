"""The surveillance domain's assets."""
