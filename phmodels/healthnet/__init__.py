"""HealthNet and ACAM: §3.2 to 3.4 of the PH-CLIP paper, whose equation numbers the code cites.

The blocks know no domain. Shapes: B examples, N locations (nodes of the graph), T steps,
M indicators, D the width.
"""
