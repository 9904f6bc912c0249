"""Watching a model in service: drift of its inputs, and its error once outcomes arrive."""
