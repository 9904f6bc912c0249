"""The text domain's assets."""
