"""Features, networks, baselines, training, evaluation and serving.

This package and `data_contracts` are copied into every registered model, so they know nothing of
Dagster, the home or any publisher.
"""
