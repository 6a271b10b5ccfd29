"""The published Parquet tables: drafting, committing and pruning snapshots."""
