"""The DuckDB price store: its tables, reading batches, and exporting it."""
