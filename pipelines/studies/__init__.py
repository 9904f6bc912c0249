"""What the studies share: resumable trials, and statistics over seeds."""
