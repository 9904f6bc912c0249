"""One module per source, and the clients of the two that have an API."""
