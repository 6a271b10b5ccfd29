"""All storage and SQL: the DuckDB price store, Parquet snapshots and the lock."""
