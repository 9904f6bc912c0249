"""The `phflow` command."""
