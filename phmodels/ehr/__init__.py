"""Mental-health risk from structured records and notes."""
