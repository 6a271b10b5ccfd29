"""Prefect tasks: read, call, write."""
