"""Bytes to a grid of cells: archives, delimited text and workbooks."""
