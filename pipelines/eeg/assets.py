"""The eeg domain's assets."""
