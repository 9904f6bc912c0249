"""Anomaly detection on streams: the LSTM + transformer detector and its baselines."""
