"""Copies of published tables in files, databases and object storage.

Each kind of target replaces its copy whole or not at all, and can tell which tables it already has.
So every run can simply bring every target up to date, whatever failed before.
"""
