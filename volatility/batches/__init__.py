"""Cutting a run into batches, and computing one."""
