"""The surveillance domain."""
