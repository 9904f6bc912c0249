"""Delta tables, and DuckDB over them."""
