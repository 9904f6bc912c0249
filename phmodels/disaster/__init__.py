"""The Geo-Event Transformer (GET), SALVAGE, and their baselines."""
