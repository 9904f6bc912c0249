"""Readers of health records, all into the same six tables."""
