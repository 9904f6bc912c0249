"""Recordings and their labels, from files or from PhysioNet."""
