"""The one path from scored candidates to MLflow versions, aliases and predictions."""
