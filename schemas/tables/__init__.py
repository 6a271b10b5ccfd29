"""Each table, declared once: validation, DDL, Parquet metadata and docs derive from it."""
