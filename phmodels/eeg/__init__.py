"""The eeg domain."""
