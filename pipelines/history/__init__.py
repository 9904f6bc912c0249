"""The past of tables and models: changes, retraining, clean-up and erasure."""
