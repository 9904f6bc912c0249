"""Compact sequence encoders behind one signature. `catalogue.ENCODERS` has them by name.

Shapes: B sequences, T steps, F features, D the width.
"""
