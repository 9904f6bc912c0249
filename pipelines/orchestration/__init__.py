"""What ties the rest to Dagster."""
